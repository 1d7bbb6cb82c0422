"""Learning a profile from a sheet, validating it, and judging each rule."""

from musterpoint.awareness.training.fitting import Training, starting_profile, train
from musterpoint.awareness.training.folds import Validation
from musterpoint.awareness.training.groups import group_paths, split_groups, train_groups
from musterpoint.awareness.training.intervals import Interval
from musterpoint.awareness.training.metrics import Performance, QueryResult
from musterpoint.awareness.training.verdicts import Flag, Verdict

__all__ = [
    "Flag",
    "Interval",
    "Performance",
    "QueryResult",
    "Training",
    "Validation",
    "Verdict",
    "group_paths",
    "split_groups",
    "starting_profile",
    "train",
    "train_groups",
]

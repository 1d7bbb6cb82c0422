"""Training as one offline HTML page."""

import math
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from musterpoint.awareness.training.fitting import Training
from musterpoint.awareness.vocabulary import label
from musterpoint.common.files import PathLike, write_text
from musterpoint.report.training import wording


class Axis(NamedTuple):
    """Maps values to pixels from `left` to `right`."""

    ticks: list[float]
    left: float
    right: float

    def __call__(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        share = min(max((value - low) / (high - low), 0), 1)
        return round(self.left + share * (self.right - self.left), 1)


def _weight_axis(trainings: Iterable[Training], left: float, right: float) -> Axis:
    """Round ticks that span zero and every interval, shared so that groups can be compared."""
    values = [x for one in trainings for v in one.verdicts for x in (v.start, *v.estimate)]
    low, high = min(-1, *values), max(1, *values)
    unit = 10 ** math.floor(math.log10((high - low) / 10))
    step = next(unit * size for size in (1, 2, 5, 10) if (high - low) / (unit * size) <= 12)
    ticks = range(math.floor(low / step), math.ceil(high / step) + 1)
    return Axis([tick * step for tick in ticks], left, right)


def training_html(training: Training, groups: Mapping[str, Training] | None = None) -> str:
    """The report on a training, followed by those on its `groups`."""
    from musterpoint.report.pages import render

    groups = groups or {}
    return render(
        "training.html",
        training=training,
        groups=groups,
        source=PurePath(training.sheet.source).name,
        axis=_weight_axis([training, *groups.values()], 190, 1060),
        words=wording,
        label=label,
    )


def write_training_report(
    training: Training,
    path: PathLike,
    groups: Mapping[str, Training] | None = None,
    inputs: Iterable[PathLike] = (),
) -> None:
    write_text(path, training_html(training, groups), inputs)

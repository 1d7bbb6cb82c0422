"""What a caller can choose about learning."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing
from musterpoint.mln.settings import Settings

Unlisted = Literal["false", "missing", "evidence"]
Method = Literal["exact", "mcsat", "gibbs"]
Fallback = Literal["mcsat", "gibbs"]


@dataclass(frozen=True, kw_only=True)
class Learning:
    """How to learn. The defaults are Alchemy's; docs/learnwts.md gives each field's flag."""

    generative: bool = False
    add_unit_clauses: bool = True
    prior_mean: float = 0.0
    prior_deviation: float | None = None
    max_iterations: int | None = None
    max_seconds: float | None = None
    memory: float = limits.GROUNDING_BYTES
    # Generative only.
    average_predicates: bool = True
    # Discriminative only.
    unlisted: Unlisted = "false"
    closed: Collection[str] = ()
    method: Method | None = None
    fallback: Fallback = "gibbs"
    chains: int = Settings.chains
    min_steps: int = 1
    precision: float = 0.25
    seed: int = Settings.seed

    def __post_init__(self) -> None:
        if not abs(self.prior_mean) <= limits.WEIGHT:
            raise InputError(f"the prior's mean must be a number within {limits.WEIGHT:g} of zero")
        if self.prior_deviation is not None and not self.prior_deviation >= 1 / limits.WEIGHT:
            raise InputError("the prior's standard deviation must be above zero")
        for name in ("max_iterations", "max_seconds", "memory", "min_steps", "precision"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name.replace('_', ' ')} must be above zero, not {value}")
        if not 2 <= self.chains <= limits.CHAINS:
            raise InputError(f"learning takes from 2 to {limits.CHAINS} chains")
        if self.min_steps > limits.LEARNING_STEPS:
            raise LimitError(f"a chain takes at most {limits.LEARNING_STEPS:,} steps an iteration")
        for name, choices in (("unlisted", Unlisted), ("method", Method), ("fallback", Fallback)):
            if getattr(self, name) not in (getattr(Learning, name), *get_args(choices)):
                raise InputError(f"{name} must be one of {listing(get_args(choices))}")

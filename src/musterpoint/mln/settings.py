"""What a caller can choose about inference."""

from dataclasses import dataclass
from typing import Literal, get_args

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError

Method = Literal["exact", "mcsat", "gibbs", "bp"]
Approximation = Literal["mcsat", "gibbs", "bp"]

_DEFAULT_SECONDS = 10.0
_MAY_BE_ZERO = {"min_steps", "burn_in", "seed"}
_POSITIVE = {
    "precision",
    "max_seconds",
    "max_steps",
    "chains",
    "bp_tolerance",
    "search_visits",
    "memory",
}


@dataclass(frozen=True)
class Settings:
    """By default each component is solved exactly if affordable, and otherwise sampled.

    `fallback` chooses what the too-large components get, and `method` forces one method on all.
    Sampling stops when 99% of the standard errors are within `precision` and all within three
    times that, or after `max_seconds`. By default the budget is about 10 s of one core, counted
    in operations so that a seed gives one result.
    With `max_steps`, each chain takes that many steps instead of aiming at a precision.
    `memory` is the budget for grounding, in bytes.
    """

    method: Method | None = None
    fallback: Approximation | None = None
    precision: float = 0.01
    max_seconds: float | None = None
    max_steps: int | None = None
    min_steps: int = 200
    burn_in: int = 100
    chains: int = 8
    seed: int = 2350877
    bp_tolerance: float = 1e-6
    search_visits: int | None = None
    target_cost: float = 0.0
    memory: float = limits.GROUNDING_BYTES

    def __post_init__(self) -> None:
        for value, choices in ((self.method, Method), (self.fallback, Approximation)):
            if value is not None and value not in get_args(choices):
                raise InputError(f"{value!r} is not one of {', '.join(get_args(choices))}")
        for name, number in vars(self).items():
            if name in _MAY_BE_ZERO and number < 0:
                raise InputError(f"{name} cannot be negative")
            if name in _POSITIVE and number is not None and not number > 0:
                raise InputError(f"{name} must be above 0, not {number}")
        for name, most in (("chains", limits.CHAINS), ("burn_in", limits.WARM_UP_STEPS)):
            if getattr(self, name) > most:
                raise LimitError(f"{name} must be at most {most:,}")

    @property
    def seconds(self) -> float:
        return self.max_seconds or float("inf")

    @property
    def work(self) -> float:
        """The budget of sampling in nominal seconds."""
        return float("inf") if self.max_steps or self.max_seconds else _DEFAULT_SECONDS

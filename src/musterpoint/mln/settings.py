"""What a caller can choose about inference."""

from dataclasses import dataclass
from typing import Literal, get_args

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError

Method = Literal["exact", "mcsat", "gibbs", "bp"]
Approximation = Literal["mcsat", "gibbs", "bp"]

DEFAULT_SECONDS = 60.0


@dataclass(frozen=True)
class Settings:
    """By default each component is solved exactly if affordable, and otherwise sampled.

    `fallback` chooses what the too-large components get, and `method` forces one method on all.
    Sampling stops when every standard error is below `precision`, or after `max_seconds`
    (default 60). With `max_steps`, each chain takes that many steps instead, and only a
    `max_seconds` that is given stops it sooner. `memory` is the budget for grounding, in bytes.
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
        positive = (
            "precision",
            "max_seconds",
            "max_steps",
            "chains",
            "bp_tolerance",
            "search_visits",
            "memory",
        )
        for name in positive:
            if (number := getattr(self, name)) is not None and not number > 0:
                raise InputError(f"{name} must be above 0, not {number}")
        for name in ("min_steps", "burn_in", "seed"):
            if getattr(self, name) < 0:
                raise InputError(f"{name} cannot be negative")
        if self.chains > limits.CHAINS or self.burn_in > limits.WARM_UP_STEPS:
            raise LimitError(
                f"the limits are {limits.CHAINS} chains and {limits.WARM_UP_STEPS:,} steps of burn-in"
            )

    @property
    def seconds(self) -> float:
        if self.max_seconds is not None:
            return self.max_seconds
        return float("inf") if self.max_steps else DEFAULT_SECONDS

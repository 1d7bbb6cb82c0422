"""How well probabilities match observed outcomes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A hard rule gives exactly 0 or 1, and one outcome against it would make the log loss infinite.
SUREST = 1e-6


class Score(NamedTuple):
    """Means over the known outcomes. Lower is better."""

    outcomes: int
    brier: float
    log_loss: float


def squared_errors(probabilities: ArrayLike, happened: ArrayLike) -> NDArray[np.float64]:
    return np.square(np.subtract(probabilities, happened, dtype=np.float64))


def log_losses(probabilities: ArrayLike, happened: ArrayLike) -> NDArray[np.float64]:
    given = np.where(happened, probabilities, np.subtract(1, probabilities))
    return np.negative(np.log(np.maximum(given, SUREST)), dtype=np.float64)


def score(probabilities: ArrayLike, happened: ArrayLike) -> Score:
    errors = squared_errors(probabilities, happened)
    losses = log_losses(probabilities, happened)
    return Score(errors.size, float(errors.mean()), float(losses.mean()))

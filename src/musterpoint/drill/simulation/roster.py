"""Who takes part: the mix of profiles, and each person's own pace and habits."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.profile import Profile, ProfileLike, load_profile
from musterpoint.common.errors import InputError

Mix = ProfileLike | Mapping[str, float] | Mapping[Profile, float]

# IMO MSC.1/Circ.1238, crew: the range of speeds in m/s on the level, down stairs and up stairs.
_SPEEDS = np.array(
    [[(1.11, 1.85), (0.76, 1.26), (0.50, 0.84)], [(0.93, 1.55), (0.56, 0.94), (0.47, 0.79)]]
)
# The same circular's daytime response: the logarithm of the delay in seconds, and its cut-off.
_LOG_DELAY = NormalDist(3.44, 0.94)
_LONGEST_DELAY = 300.0
# Each person has this many random numbers for their pauses, and then starts on them again.
_DICE = 59


class Traits(NamedTuple):
    """An entry for each person."""

    speed: NDArray[np.float64]  # [person, level | down | up]
    delay: NDArray[np.float64]
    place: NDArray[np.float64]  # from 0 to 1: which of the starting areas
    dice: NDArray[np.float64]  # [person, throw], for pauses


def draw_traits(seed: int, runs: Sequence[int], crew: int) -> Traits:
    """Each run has its own stream, and each person a row of it, so batching changes nothing."""
    streams = (np.random.default_rng([seed % 2**64, run]) for run in runs)
    draws = np.concatenate([stream.random((crew, 4 + _DICE)) for stream in streams])
    ranges = _SPEEDS[(draws[:, 0] < 0.5).astype(np.intp)]
    kept = _LOG_DELAY.cdf(math.log(_LONGEST_DELAY))
    return Traits(
        ranges[..., 0] + draws[:, 1:2] * (ranges[..., 1] - ranges[..., 0]),
        np.array([math.exp(_LOG_DELAY.inv_cdf((1 - u) * kept)) for u in draws[:, 2].tolist()]),
        draws[:, 3],
        draws[:, 4:],
    )


def share_out(mix: Mix, crew: int) -> list[tuple[Profile, int]]:
    """How many of the crew have each profile, by largest remainder."""
    shares = _shares(mix)
    if not shares or not all(0 <= share < 1e100 for _, share in shares):
        raise InputError("each profile's share must be a number, 0 or more, as in trained=3")
    if not (total := sum(share for _, share in shares)):
        raise InputError("at least one profile needs a share above 0")
    exact = np.array([crew * share / total for _, share in shares])
    counts = exact.astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: crew - counts.sum()]] += 1
    return [(profile, int(n)) for (profile, _), n in zip(shares, counts, strict=True) if n]


def _shares(mix: Mix) -> list[tuple[Profile, float]]:
    if isinstance(mix, Mapping):
        return [(load_profile(profile), share) for profile, share in mix.items()]
    if not isinstance(mix, str) or os.path.isfile(mix):
        return [(load_profile(mix), 1.0)]
    parts = [re.fullmatch(r"(?s)(.*?)(?:[=:]\s*(-?\d*\.?\d+)\s*%?)?\s*", p) for p in mix.split(",")]
    named = [(part[1].strip(), part[2]) for part in parts if part]
    if len({share is None for _, share in named}) > 1:
        raise InputError("give every profile a share, or none, as in trained=3,novice=1", mix)
    return [(load_profile(name), float(share or 1)) for name, share in named]

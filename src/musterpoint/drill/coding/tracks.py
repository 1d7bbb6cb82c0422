"""Timed events of many people, searched for all of them at once. Times are in milliseconds."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.float64]
People = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

SECOND = 1000.0
# More milliseconds than any log spans, so that one number orders events by person and time.
_SPAN = 1 << 36


def _keys(person: People, time: ArrayLike) -> NDArray[np.int64]:
    return person.astype(np.int64) * _SPAN + np.clip(time, -1, _SPAN - 2).astype(np.int64) + 1


class Track:
    """Events in order of person and time, each with a whole number as its value."""

    def __init__(self, person: People, time: Times, value: People | None = None) -> None:
        keys = _keys(person, time)
        value = np.zeros(len(keys), np.intp) if value is None else value
        order = np.argsort(keys, kind="stable")
        # Events at one instant go by their value, so that the order of rows changes nothing.
        same = np.diff(keys[order], prepend=-1, append=-1) == 0
        tied = same[1:] | same[:-1]
        order[tied] = order[tied][np.lexsort((value[order[tied]], keys[order[tied]]))]
        self._hold(person[order], time[order], value[order], keys[order])

    def _hold(self, person: People, time: Times, value: People, keys: NDArray[np.int64]) -> None:
        self.person, self.time, self.value, self._keys = person, time, value, keys
        # Position -1, which a search gives when it finds nothing, reads these.
        self._person = np.append(self.person, -1)
        self._value = np.append(self.value, -1)
        self._time = np.append(self.time, np.nan)

    def where(self, keep: Mask) -> "Track":
        rows, some = np.flatnonzero(keep), copy(self)
        some._hold(self.person[rows], self.time[rows], self.value[rows], self._keys[rows])
        return some

    def __add__(self, other: "Track") -> "Track":
        return Track(
            np.concatenate([self.person, other.person]),
            np.concatenate([self.time, other.time]),
            np.concatenate([self.value, other.value]),
        )

    def of(self, person: int) -> tuple[Times, People]:
        """The times and values of one person's events."""
        first, last = np.searchsorted(self._keys, (person * _SPAN, (person + 1) * _SPAN))
        return self.time[first:last], self.value[first:last]

    def next(self, person: People, time: ArrayLike, before: ArrayLike = np.inf) -> Times:
        """When each person's first event from `time` until `before` is; inf if there is none."""
        at = np.searchsorted(self._keys, _keys(person, time))
        found = (self._person[at] == person) & (self._time[at] < np.asarray(before))
        return np.where(found, self._time[at], np.inf)

    def next_value(self, person: People, time: ArrayLike) -> People:
        """The value of each person's first event from `time` on; -1 if there is none."""
        at = np.searchsorted(self._keys, _keys(person, time))
        return np.where(self._person[at] == person, self._value[at], -1)

    def any(self, person: People, time: ArrayLike, before: ArrayLike) -> Mask:
        return self.next(person, time, before) < np.inf

    def last(self, person: People, time: ArrayLike) -> tuple[Times, People]:
        """The time and value of each person's last event up to `time`; -inf and -1 if none."""
        at = np.searchsorted(self._keys, _keys(person, time), "right") - 1
        found = self._person[at] == person
        return np.where(found, self._time[at], -np.inf), np.where(found, self._value[at], -1)

    def earlier(self, values: NDArray[Any], missing: float = -1, by: int = 1) -> NDArray[Any]:
        """For each event, the entry of `values` that is `by` events earlier for that person."""
        at = np.arange(len(values)) - by
        inside = (at >= 0) & (at < len(values))
        at = np.where(inside, at, 0)
        return np.where(inside & (self.person[at] == self.person), values[at], missing)

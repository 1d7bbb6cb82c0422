"""A crew's thoughts, numbered, so that agents and their decisions can be held in arrays."""

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.agents.layout import Layout
from musterpoint.awareness.agents.thought import Thought, belief_rows

Indices = NDArray[np.intp]
_SPARE = 2048


class Catalogue:
    """Row n of `rows` describes thought n. Rows are filled in only when they are asked for."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.listed: list[Thought] = []
        self._numbers: dict[Thought, int] = {}
        self._limit, self._filled = _SPARE, 0
        self._rows = np.zeros(
            16,
            [
                ("station", np.intp),
                ("emergency", np.intp),
                ("avoid", np.bool_, (len(layout.site.routes),)),
                ("beliefs", np.float64, (len(layout.belief_names),)),
            ],
        )

    def number(self, thought: Thought) -> int:
        number = self._numbers.setdefault(thought, len(self.listed))
        if number == len(self.listed):
            self.listed.append(thought)
        return number

    @property
    def rows(self) -> NDArray[np.void]:
        if new := self.listed[self._filled :]:
            if len(self.listed) > len(self._rows):
                self._rows = np.resize(self._rows, 2 * len(self.listed))
            layout = self._layout
            rows = self._rows[self._filled : len(self.listed)]
            rows["station"] = [one.memory.station for one in new]
            rows["emergency"] = [one.memory.emergency for one in new]
            rows["avoid"] = [
                [one.mind.holds(one.beliefs, name) for name in layout.losing_route] for one in new
            ]
            rows["beliefs"] = belief_rows([one.beliefs for one in new], layout.belief_names)
            self._filled = len(self.listed)
        return self._rows

    def after(self, numbers: Indices, percepts: Indices | int) -> Indices:
        """Where each thought leads on its percept. Each distinct pair is worked out once."""
        kinds = self._layout.new_phase + 1
        pairs, inverse = np.unique(numbers * kinds + percepts, return_inverse=True)
        results = []
        for pair in pairs.tolist():
            thought = self.listed[pair // kinds]
            results.append(self.number(thought.mind.after(thought, pair % kinds)))
        return np.array(results, dtype=np.intp)[inverse]

    def forget_all_but(self, *in_use: Indices) -> None:
        """Once the list has grown, drop unused thoughts and renumber these arrays in place."""
        if len(self.listed) <= self._limit:
            return
        kept = np.unique(np.concatenate([numbers.ravel() for numbers in in_use]))
        for numbers in in_use:
            numbers[...] = np.searchsorted(kept, numbers)
        self.listed = [self.listed[number] for number in kept.tolist()]
        self._numbers = {thought: number for number, thought in enumerate(self.listed)}
        self._filled = int(np.searchsorted(kept, self._filled))
        self._rows[: self._filled] = self._rows[kept[: self._filled]]
        self._limit = 2 * len(kept) + _SPARE

"""Each phase as a coder who could read the agents' minds would enter it in a sheet."""

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.agents.layout import positions
from musterpoint.awareness.agents.members import Members
from musterpoint.awareness.agents.thought import Thought
from musterpoint.awareness.atoms import label, phase_name
from musterpoint.awareness.vocabulary import HES, HSES, R
from musterpoint.mln import Atom


def sheet_columns(members: Members, phases: int) -> dict[Atom, NDArray[np.bool_]]:
    *timed, sensing = atoms = members.layout.cues + members.layout.conclusions
    ends, reached = members.phase_ends(phases)
    distinct, inverse = np.unique(ends, return_inverse=True)
    table = np.zeros((len(distinct), len(atoms)), np.bool_)
    for row, number in zip(table, distinct.tolist(), strict=True):
        row[list(positions(_record(members.thoughts.listed[number])))] = True

    columns = {}
    sensed = np.zeros(len(ends), np.bool_)
    for phase, rows in enumerate(inverse.reshape(ends.shape).T):
        *values, sensed_now = table[rows].T & reached[:, phase]
        for atom, column in zip(timed, values, strict=True):
            columns[Atom(atom.predicate, (*atom.args, phase_name(phase)))] = column
        sensed |= sensed_now
    return {**columns, sensing: sensed}


def _record(thought: Thought) -> int:
    """The bits of its cues and conclusions. Here even a guess counts as an intention."""
    mind, memory, layout = thought.mind, thought.memory, thought.mind.layout
    bits = thought.cues & ~sum(layout.intending)
    if thought.station:
        bits |= layout.intending[memory.station] | (0 if memory.behind else memory.tried)
    for alarm in positions(bits & layout.any_alarm):
        name = layout.signals.names[alarm]
        if memory.set_off_early:
            bits |= layout.acting_promptly[alarm]
        # Taking an alarm for another is not recognising it, however sure one is.
        right = thought.emergency == layout.site.alarms[name].emergency
        if right and mind.holds(thought.beliefs, label(Atom(R, (name,)))):
            bits |= layout.bit[R, (name,)]
    if thought.emergency:
        bits |= layout.bit[HES, (thought.emergency,)]
    if thought.emergency or thought.station:
        bits |= layout.bit[HSES, ()]
    return bits

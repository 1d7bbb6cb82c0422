"""Many agents, stepped together."""

import operator
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.agents.agent import HISTORY, Agent
from musterpoint.awareness.agents.catalogue import Indices
from musterpoint.awareness.agents.layout import layout_of
from musterpoint.awareness.agents.members import Members
from musterpoint.awareness.agents.mind import Mind, mind_of
from musterpoint.awareness.agents.offers import Addressed, Offer, merged
from musterpoint.awareness.agents.records import sheet_columns
from musterpoint.awareness.agents.snapshot import FORMAT, pack, unpack
from musterpoint.awareness.agents.stimuli import (
    Stimulus,
    check_level,
    check_name,
    check_time,
    recipients,
)
from musterpoint.awareness.agents.stored import Stored, saved_file
from musterpoint.awareness.agents.thought import State
from musterpoint.awareness.atoms import label
from musterpoint.awareness.profile import ProfileLike, load_profile
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.hashing import MASK
from musterpoint.mln import Atom


class Crew(Stored):
    """Agents on one site. Each behaves as it would alone, and keeps its own clock.

    `step` addresses agents by name. The other calls take `to`, an array of the indices that
    `add` returns, or None for everyone. Calls that move time return the agents that changed.
    Anything invalid raises InputError and changes nothing. `history` is how many phases
    `observations` can look back on.
    """

    def __init__(self, site: SiteLike = None, seed: int = 0, history: int = HISTORY) -> None:
        if not 1 <= history <= limits.PHASES:
            raise LimitError(f"a crew keeps from 1 to {limits.PHASES} phases, not {history}")
        self.site, self.seed = load_site(site), operator.index(seed) & MASK
        self._layout = layout_of(self.site)
        self.belief_names = self._layout.belief_names
        self._members = Members(self._layout, history)
        self._index: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._index)

    def add(
        self,
        names: Iterable[str],
        profile: ProfileLike | list[ProfileLike] = None,
        seed: ArrayLike | None = None,
    ) -> Indices:
        """Add agents who have noticed nothing yet, with one profile and seed or one each."""
        names = [names] if isinstance(names, str) else list(names)
        profiles = profile if isinstance(profile, list) else [profile]
        _check_size(len(self) + len(names), len(distinct := set(profiles)))
        given = np.asarray(self.seed if seed is None else seed, dtype=object)
        if given.shape not in ((), (len(names),)):
            raise InputError(f"expected one seed or {len(names)}, not {given.size}")
        seeds = np.array([operator.index(one) & MASK for one in given.flat], np.uint64)
        if len(profiles) not in (1, len(names)):
            raise InputError(f"expected one profile or {len(names)}, not {len(profiles)}")
        mind_for = {one: mind_of(self.site, load_profile(one)) for one in distinct}
        minds = [mind_for[one] for one in profiles]
        if len(minds) == 1:
            minds *= len(names)
        return self._append(names, minds, np.broadcast_to(seeds, len(names)))

    def index(self, names: Iterable[str]) -> Indices:
        """The agents of these names, for a `to`."""
        names = [names] if isinstance(names, str) else names
        return np.array(self._numbers(names), dtype=np.intp)

    def step(self, time: float, stimuli: Iterable[Stimulus] = ()) -> Indices:
        """Move everyone on to `time` and offer the stimuli, in order."""
        check_time(time, float(self._members.time.max(initial=0)))
        addressed = [self._addressed(stimulus) for stimulus in stimuli]
        self._members.time[:] = time
        return self._run(merged(addressed, len(self)))

    def send(
        self, time: ArrayLike, kind: str, name: str = "", to: ArrayLike | None = None
    ) -> Indices:
        """Move some agents on to one time, or each to its own, and offer them a stimulus."""
        signal, who = self._layout.signals.number(kind, name), self._who(to)
        self._set_clocks(time, who)
        return self._run([Offer(kind, signal, who)])

    def advance(self, time: ArrayLike, to: ArrayLike | None = None) -> Indices:
        """Move some agents on in time, so that they take in what has fallen due."""
        self._set_clocks(time, slice(None) if to is None else self._who(to))
        return self._run([])

    def set_condition(
        self,
        stress: ArrayLike | None = None,
        busy: ArrayLike | None = None,
        to: ArrayLike | None = None,
    ) -> None:
        """Set how stressed and how busy agents are, from 0 to 1, until further notice."""
        who = self._who(to)
        given = {"stress": stress, "busy": busy}
        levels = {key: _each(v, len(who), key) for key, v in given.items() if v is not None}
        for key, values in levels.items():
            check_level(float(values.min(initial=0)), key)
            check_level(float(values.max(initial=0)), key)
        for key, values in levels.items():
            getattr(self._members, key)[who] = values

    @property
    def names(self) -> list[str]:
        return self._members.names.copy()

    @property
    def next_due(self) -> NDArray[np.float64]:
        """When each agent will next notice something that it has been sent; infinite if never."""
        return self._members.next_due.copy()

    @property
    def station(self) -> Indices:
        """The intended station, as an index into `site.stations`; -1 for none."""
        return self._column("station")

    @property
    def emergency(self) -> Indices:
        """The emergency believed in, as an index into `site.emergencies`; -1 for none."""
        return self._column("emergency")

    @property
    def avoid(self) -> NDArray[np.bool_]:
        """For each agent and each of `site.routes`, whether it expects to lose the route."""
        return self._column("avoid")

    @property
    def beliefs(self) -> NDArray[np.float64]:
        """For each agent, the probability of each of `belief_names`."""
        return self._column("beliefs")

    def decisions(self, to: ArrayLike | None = None) -> tuple[Indices, Indices, NDArray[np.bool_]]:
        """`station`, `emergency` and `avoid`, for some agents only."""
        who = self._who(to)
        return (
            self._column("station", who),
            self._column("emergency", who),
            self._column("avoid", who),
        )

    def noticed(self, predicate: str, name: str, to: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Whether each agent has a cue in its current phase, such as ("HFO", "PA_GPA")."""
        members, cue = self._members, Atom(predicate, (name,))
        if cue not in self._layout.cues:
            raise InputError(f"{label(cue)} is not a cue on the site {self.site.name}")
        bit, listed = self._layout.bit[cue], members.thoughts.listed
        distinct, inverse = np.unique(members.thought[self._who(to)], return_inverse=True)
        return np.array([listed[n].cues & bit > 0 for n in distinct.tolist()], np.bool_)[inverse]

    def states(self, to: ArrayLike | None = None) -> list[State]:
        members, who = self._members, self._who(to)
        listed, names = members.thoughts.listed, members.names
        phases = np.where(members.over[who], 0, members.phase[who])
        columns = (who, members.thought[who], members.time[who], phases)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [listed[thought].state(names[n], time, phase) for n, thought, time, phase in rows]

    def observations(self, phases: int | None = None) -> dict[Atom, NDArray[np.bool_]]:
        """What each agent really noticed and concluded, as the columns of a sheet.

        They cover the current emergency, or the one just ended. T0 is the oldest phase kept.
        """
        members = self._members
        if phases is None:
            phases = min(int(members.phase.max(initial=0)) + 1, members.history)
        return sheet_columns(members, phases)

    def agent(self, name: str) -> Agent:
        """A copy of one member that goes on alone, to be debriefed or saved."""
        return Agent.from_snapshot(self._members.snapshot(self._numbers([name])[0]))

    def to_data(self) -> dict[str, Any]:
        """The whole crew, with its site and profiles, as data fit for JSON."""
        data = pack("crew", self.site, map(self._members.snapshot, range(len(self))))
        return {**data, "seed": self.seed, "history": self._members.history}

    @classmethod
    def from_data(cls, data: object, source: str = "crew") -> Self:
        file = saved_file(data, source, "crew", FORMAT)
        site, snapshots = unpack(file, "seed", "history")
        crew = cls(site, file.integer("seed"), file.integer("history", low=1, high=limits.PHASES))
        minds = [one.thought.mind for one in snapshots]
        crew._append(
            [one.name for one in snapshots],
            minds,
            np.array([one.seed for one in snapshots], np.uint64),
        )
        for number, snapshot in enumerate(snapshots):
            crew._members.restore(number, snapshot)
        return crew

    def _append(self, names: list[str], minds: list[Mind], seeds: NDArray[np.uint64]) -> Indices:
        _check_size(len(self) + len(names), len({*self._members.minds, *minds}))
        first, index = len(self), {}
        for number, name in enumerate(names, first):
            check_name(name)
            if name in self._index or name in index:
                raise InputError(f"there is already an agent named {name!r}")
            index[name] = number
        if names:
            self._members.append(names, minds, seeds)
        self._index |= index
        return np.arange(first, len(self))

    def _numbers(self, names: Iterable[str]) -> list[int]:
        try:
            return [self._index[name] for name in names]
        except KeyError as error:
            raise InputError(f"there is no agent named {error.args[0]!r:.100}") from None

    def _addressed(self, stimulus: Stimulus) -> Addressed:
        signal = self._layout.signals.number(stimulus.kind, stimulus.name)
        to = recipients(stimulus.to)
        return Addressed(stimulus.kind, signal, None if to is None else self._numbers(to))

    def _who(self, to: ArrayLike | None) -> Indices:
        if to is None:
            return np.arange(len(self))
        who = np.atleast_1d(to)
        if who.size and not (
            who.ndim == 1 and who.dtype.kind in "iu" and who.min() >= 0 and who.max() < len(self)
        ):
            raise InputError(f"`to` takes the indices of agents, from 0 to {len(self) - 1}")
        if not (who[1:] > who[:-1]).all() and not np.diff(np.sort(who)).all():
            raise InputError("`to` names an agent twice")
        return who.astype(np.intp, copy=False)

    def _column(self, field: str, who: Indices | slice = slice(None)) -> NDArray[Any]:
        return self._members.thoughts.rows[field][self._members.thought[who]]

    def _set_clocks(self, time: ArrayLike, who: Indices | slice) -> None:
        latest = self._members.time[who]
        times = _each(time, len(latest), "time")
        if not (valid := (latest <= times) & (times <= limits.AGENT_SECONDS)).all():
            check_time(float(times[valid.argmin()]), float(latest[valid.argmin()]))
        self._members.time[who] = times

    def _run(self, offers: Iterable[Offer]) -> Indices:
        self._members.settle()
        if len(self):
            for offer in offers:
                self._members.offer(*offer)
            self._members.settle()
        return self._members.take_changed()


def _check_size(agents: int, profiles: int) -> None:
    if agents > limits.CREW_AGENTS:
        raise LimitError(f"a crew may have up to {limits.CREW_AGENTS:,} agents")
    if profiles > limits.CREW_PROFILES:
        raise LimitError(f"a crew may have up to {limits.CREW_PROFILES:,} profiles")


def _each(values: ArrayLike, count: int, name: str) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.shape not in ((), (count,)):
        raise InputError(f"{name} takes one number, or one for each of the {count} agents")
    return np.broadcast_to(array.astype(np.float64, copy=False), count)

"""The bodies of a crew: they stop to attend, get ready, walk from door to door and muster.

There is no time step. Everyone has a clock of their own, and each pass takes every person to
their own next event, so nobody's drill depends on who else is simulated with them.
"""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.agents.perception import GLANCE_SECONDS
from musterpoint.awareness.vocabulary import HFO, ST, L
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.routes import reverse
from musterpoint.drill.simulation.roster import Traits
from musterpoint.drill.simulation.terrain import Floats, Indices, Terrain

# The chance that someone visibly stops, and the shortest and longest stop in seconds. These are
# invented. Not everybody shows what they notice, and some stop for no reason, so that coding a
# simulated log is a real test of the coder.
_STOPS = {L: (0.85, 1.0, 3.0), HFO: (0.85, 3.0, 8.0), ST: (0.7, 1.0, 4.0)}
_IDLE_STOP = (0.02, 1.0, 4.0)
_SHORTEST_LEG_SECONDS = 0.05

_STANDING, _TO_DOOR, _FROM_DOOR = range(3)


class Watcher(Protocol):
    """Told of the people who have just changed their mind, or begun a leg of their walk."""

    def thought(self, walkers: "Walkers", who: Indices) -> None: ...
    def moved(self, walkers: "Walkers", who: Indices) -> None: ...


class Walkers:
    def __init__(
        self, terrain: Terrain, crew: Crew, traits: Traits, watch: Watcher | None = None
    ) -> None:
        self.terrain, self.crew, self._traits, self._watch = terrain, crew, traits, watch
        count, self._threats = len(crew), list(crew.site.threats)
        self.everyone = np.arange(count)
        self.clock = np.zeros(count)
        self.area = terrain.starts[(traits.place * len(terrain.starts)).astype(np.intp)]
        self.goal = np.full(count, -1, np.intp)
        self.mustered_at = np.full(count, np.nan)
        self.wrong_station = np.zeros(count, np.bool_)
        self.called = -1  # the station that everybody has had time to make for
        self.events: list[tuple[np.ndarray, ...]] = []  # times, people, kinds and subjects
        self._plan = np.zeros(count, np.intp)
        self._leg = np.full(count, _STANDING, np.int8)
        self._step = np.full(count, -1, np.intp)
        self._throws = np.zeros(count, np.intp)
        # When each next finishes a leg or sets off, resumes, and looks again; inf for never.
        self._moves, self._resumes, self._looks = np.full((3, count), np.inf)
        self._ready = np.full(count, np.nan)
        self._view = np.zeros((count, len(self._threats)), np.bool_)
        self._noticed = {(ST, name): np.zeros(count, np.bool_) for name in self._threats}
        self._log(self.everyone, Kind.ENTER, self.area)
        if watch:
            watch.thought(self, self.everyone)
            watch.moved(self, self.everyone)

    def door(self, who: Indices) -> Indices:
        """The way at whose door each person's leg begins, or -1 for the middle of their area."""
        return np.where(self._leg[who] == _FROM_DOOR, self._step[who] // 2, -1)

    def signal(self, kind: str, name: str, new_phase: bool = False) -> None:
        """Sound an alarm or make an announcement, at the time that everybody has reached."""
        if new_phase:
            self._noticed = {cue: had for cue, had in self._noticed.items() if cue[0] == ST}
            self._view[:] = False
        cue = (L if kind == "alarm" else HFO, name)
        self._noticed.setdefault(cue, np.zeros(len(self.clock), np.bool_))
        self._think(self.crew.send(self.clock, kind, name))

    def run_until(self, end: float) -> None:
        self._look(self.everyone)
        self._check_station(self.everyone)
        while True:
            perceives = self.crew.next_due
            due = np.minimum(
                np.minimum(perceives, self._looks), np.minimum(self._moves, self._resumes)
            )
            if not len(who := np.flatnonzero(due < end)):
                break
            self.clock[who] = now = due[who]
            if len(resuming := who[self._resumes[who] == now]):
                self._resumes[resuming] = np.inf
                self._log(resuming, Kind.RESUME)
            if len(perceiving := who[perceives[who] == now]):
                self._think(self.crew.advance(self.clock[perceiving], perceiving))
            if len(moving := who[self._moves[who] == now]):
                self._move(moving)
            if len(looking := who[self._looks[who] == now]):
                self._look(looking)
        self.clock[:] = end

    def _think(self, who: Indices) -> None:
        """Act on what has changed in these people's minds."""
        if not len(who):
            return
        for cue, had in self._noticed.items():
            fresh = who[~had[who]]
            if len(fresh := fresh[self.crew.noticed(*cue, fresh)]):
                had[fresh] = True
                self._stop(fresh, *_STOPS[cue[0]])
                if cue[0] == ST:
                    # Nobody goes on getting ready with a threat in sight.
                    self._ready[fresh] = self.clock[fresh]
        station, _, avoid = self.crew.decisions(who)
        self.goal[who], self._plan[who] = station, self.terrain.plans(station, avoid)
        decided = who[(station >= 0) & np.isnan(self._ready[who])]
        delay = self._traits.delay[decided] * self.terrain.scenario.response
        self._ready[decided] = self.clock[decided] + delay
        standing = who[(station >= 0) & (self._leg[who] == _STANDING)]
        self._moves[standing] = np.maximum(self._ready[standing], self._free(standing))
        if self._watch:
            self._watch.thought(self, who)

    def _free(self, who: Indices) -> Floats:
        """When each is next not pausing."""
        return np.where(np.isinf(self._resumes[who]), self.clock[who], self._resumes[who])

    def _stop(self, who: Indices, chance: float, shortest: float, longest: float) -> None:
        dice = self._traits.dice
        throw = dice[who, self._throws[who] % dice.shape[1]] / chance
        self._throws[who] += 1
        who, throw = who[throw < 1], throw[throw < 1]
        self._log(who[np.isinf(self._resumes[who])], Kind.PAUSE)
        free = self._free(who)
        until = np.maximum(free, self.clock[who] + shortest + throw * (longest - shortest))
        self._resumes[who] = until
        walking = self._leg[who] != _STANDING
        self._moves[who] = np.maximum(self._moves[who] + np.where(walking, until - free, 0), until)

    def _move(self, who: Indices) -> None:
        terrain = self.terrain
        wanted = terrain.next_step[self._plan[who], self.area[who]]
        at_door = self._leg[who] == _TO_DOOR

        # Someone who has changed their mind turns round at the door.
        onward = wanted == self._step[who]
        turning = who[at_door & ~onward]
        self._step[turning] = reverse(self._step[turning])
        entering = who[at_door & onward]
        self.area[entering] = terrain.target[self._step[entering]]
        self._log(entering, Kind.ENTER, self.area[entering])
        self._walk(who[at_door], _FROM_DOOR)

        leaving = who[~at_door & (wanted >= 0)]
        under_way = leaving[self._leg[leaving] != _STANDING]
        self._step[leaving] = wanted[~at_door & (wanted >= 0)]
        self._walk(leaving, _TO_DOOR)
        self._stop(under_way, *_IDLE_STOP)
        self.mustered_at[entering] = np.nan

        staying = who[~at_door & (wanted < 0)]
        self._leg[staying], self._moves[staying] = _STANDING, np.inf
        arrived = staying[self._at_goal(staying) & np.isnan(self.mustered_at[staying])]
        self.mustered_at[arrived] = self.clock[arrived]
        self._log(arrived, Kind.MUSTER, self.goal[arrived])
        self._check_station(who)
        if self._watch:
            self._watch.moved(self, who)
        self._look(entering)

    def _walk(self, who: Indices, leg: int) -> None:
        terrain, step, now = self.terrain, self._step[who], self.clock[who]
        metres = terrain.to_door[reverse(step) if leg == _FROM_DOOR else step]
        speed = terrain.slowed(self._traits.speed[who, terrain.slope[step]], self.area[who], now)
        seconds = np.maximum(metres / speed, _SHORTEST_LEG_SECONDS)
        self._leg[who], self._moves[who] = leg, self._free(who) + seconds

    def _look(self, who: Indices) -> None:
        """Log threats that come into view, and offer them at each glance until they are noticed."""
        view = self.terrain.in_view(self.area[who], self.clock[who])
        fresh = view & ~self._view[who]
        self._view[who], self._looks[who] = view, np.inf
        for number in np.flatnonzero(view.any(axis=0)).tolist():
            self._log(who[fresh[:, number]], Kind.THREAT, number)
            near, name = who[view[:, number]], self._threats[number]
            if len(near := near[~self.crew.noticed(ST, name, near)]):
                self._looks[near] = self.clock[near] + GLANCE_SECONDS
                self._think(self.crew.send(self.clock[near], "threat", name, near))

    def _at_goal(self, who: Indices) -> NDArray[np.bool_]:
        here = self.terrain.station_in[self.area[who]]
        return np.equal(here, self.goal[who]) & (here >= 0)

    def _check_station(self, who: Indices) -> None:
        if self.called >= 0:
            self.wrong_station[who] |= self._at_goal(who) & (self.goal[who] != self.called)

    def _log(self, who: Indices, kind: Kind, subject: ArrayLike = -1) -> None:
        if len(who):
            subjects = np.broadcast_to(subject, len(who)).astype(np.int32)
            kinds = np.full(len(who), kind, np.int8)
            self.events.append((self.clock[who], who.astype(np.int32), kinds, subjects))

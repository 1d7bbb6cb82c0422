"""Live agents: one cue at a time beside pyAgrum, and a large crew at once."""

import random
import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from time import perf_counter

import numpy as np

from benchmarks.harness import Row, Setting
from musterpoint.awareness import Agent, AwarenessModel, Crew, Stimulus, label, load_profile
from musterpoint.awareness.agents.mind import mind_of
from musterpoint.awareness.attention import PERFECT
from musterpoint.awareness.site import parse_site

# It notices everything at once, so that each timed step has a cue to take in.
ALERT = replace(load_profile(), attention=PERFECT._replace(conviction=0.6))
SITE = AwarenessModel().site
OTHERS = [Stimulus("announcement", name) for name in SITE.announcements]
OTHERS += [Stimulus("threat", name) for name in SITE.threats]


def drills(count: int) -> list[list[Stimulus]]:
    """Both alarms, each followed by some of the other signals in a random order."""
    rng = random.Random(0)
    return [
        [
            stimulus
            for alarm in SITE.alarms
            for stimulus in (Stimulus("alarm", alarm), *rng.sample(OTHERS, rng.randint(1, 4)))
        ]
        for _ in range(count)
    ]


class Peer:
    """The same rules for one person, less projection, as a Markov random field in pyAgrum."""

    def __init__(self) -> None:
        import pyagrum

        model = AwarenessModel()
        self.weights = dict(zip(map(str, model.parameters), model.weights, strict=True))
        self.cues, self.queries = list(map(label, model.cues)), list(map(label, model.queries))
        self.field = pyagrum.MarkovRandomField()
        for name in self.cues + self.queries:
            self.field.add(pyagrum.RangeVariable(name, name, 0, 1))
        self.factors: dict[frozenset[str], object] = {}
        for t in ("T0", "T1"):
            self._add_phase(t)
        self._forbid("8", {"HES(FIRE,T0)": 1, "HES(EVACUATE,T1)": 1, "HES(FIRE,T1)": 1})
        self._forbid("prior-HSES", {"HSES": 0})
        self.engine = pyagrum.ShaferShenoyMRFInference(self.field)
        self.engine.setNumberOfThreads(1)
        self.engine.setTargets(set(self.queries))
        self.engine.setEvidence(dict.fromkeys(self.cues, 0))
        self.true: set[str] = set()

    def _add_phase(self, t: str) -> None:
        def implies(rule: str, conditions: list[str], conclusion: str) -> None:
            self._forbid(rule, {**dict.fromkeys(conditions, 1), conclusion: 0})

        for name, alarm in SITE.alarms.items():
            heard, recognised = f"L({name},{t})", f"R({name},{t})"
            acted = [heard, f"HITR({alarm.station},{t})", f"BST({name},{t})"]
            implies("1", [recognised], heard)
            implies(f"2({name})", acted, recognised)
            implies("3", [heard], "HSES")
            implies(f"5c({name})", acted, f"HES({alarm.emergency},{t})")
            implies("prior-R", [], recognised)
        for name, (_, emergency) in SITE.announcements.items():
            followed = [f"HFO({name},{t})", f"FPA({name},{t})"]
            implies(f"5a({name})", followed, f"HES({emergency},{t})")
        for name, threat in SITE.threats.items():
            implies("4", [f"ST({name},{t})"], "HSES")
            implies(f"5b({name})", [f"ST({name},{t})"], f"HES({threat.emergency},{t})")
        both = [f"HES({name},{t})" for name in SITE.emergencies]
        for atom, rule in zip(both, "67", strict=True):
            implies("prior-HES", [], atom)
            self._forbid(rule, dict.fromkeys(both, 1))

    def _forbid(self, rule: str, values: dict[str, int]) -> None:
        """Charge a rule's weight to the one assignment that breaks it."""
        scope = frozenset(values)
        if scope not in self.factors:
            self.factors[scope] = self.field.addFactor(list(values)).fillWith(1)
        self.factors[scope][values] *= np.exp(-self.weights.get(rule, np.inf))

    def beliefs(self, cues: set[str]) -> list[float]:
        for cue in cues ^ self.true:
            self.engine.chgEvidence(cue, int(cue in cues))
        self.true = cues
        self.engine.makeInference()
        return [self.engine.posterior(query)[1] for query in self.queries]


def one_agent() -> Iterator[Row]:
    mind_of.cache_clear()
    mind = mind_of(SITE, ALERT)
    every, unmet, evidence = [], [], []
    for drill in drills(150):
        agent, phases = Agent("Ann", ALERT), {}
        for time, stimulus in enumerate(drill):
            misses = mind.beliefs.cache_info().misses
            start = perf_counter()
            state = agent.step(time, [stimulus])
            every.append(perf_counter() - start)
            if mind.beliefs.cache_info().misses > misses:
                unmet.append(every[-1])
            phases[state.phase] = state.noticed
            cues = {f"{cue[:-1]},T{phase})" for phase, seen in phases.items() for cue in seen}
            evidence.append((cues, state))

    peer, theirs = Peer(), []
    for cues, state in evidence:
        start = perf_counter()
        beliefs = peer.beliefs(cues)
        theirs.append(perf_counter() - start)
        fire = beliefs[peer.queries.index(f"HES(FIRE,T{state.phase})")]
        if abs(fire - state.beliefs["HES(FIRE)"]) > 1e-9:
            raise RuntimeError(f"pyAgrum disagrees on {sorted(cues)}")

    usual = statistics.median(theirs)
    for work, times, factor in (("median over drills", every, 10), ("new evidence", unmet, 2)):
        ours = statistics.median(times)
        yield Row(
            f"one cue in, all beliefs out, one agent: {work} ({len(times):,} steps)",
            f"{ours * 1e6:.0f} µs, {usual / ours:.0f} times faster",
            f"pyAgrum {usual * 1e6:.0f} µs",
            f"{factor} times faster",
            usual / ours >= factor,
        )


def crew(count: int) -> Iterator[Row]:
    """Each agent gets a signal of its own, so the crew spreads over many states of mind."""
    mind_of.cache_clear()
    rng, members, times = np.random.default_rng(0), Crew(), []
    members.add([f"P{n}" for n in range(count)], ALERT)
    for drill, alarm in product(range(5), SITE.alarms):
        order = rng.permuted(np.tile(np.arange(len(OTHERS)), (count, 1)), axis=1)
        steps = [[(Stimulus("alarm", alarm), None)]]
        steps += [
            [(s, np.flatnonzero(turn == n)) for n, s in enumerate(OTHERS)] for turn in order.T
        ]
        if drill and alarm == next(iter(SITE.alarms)):
            members.send(len(times), "all_clear")
        for step in steps:
            start = perf_counter()
            for stimulus, to in step:
                members.send(len(times), stimulus.kind, stimulus.name, to)
            _ = members.beliefs, members.station
            times.append(perf_counter() - start)
    usual = statistics.median(times)
    yield Row(
        f"one step of {count:,} agents, all with a new cue",
        f"{usual * 1e3:.1f} ms; slowest of {len(times)}, from cold, {max(times) * 1e3:.1f} ms",
        target="16 ms" if count == 10_000 else "",
        met=usual <= 0.016 if count == 10_000 else None,
    )


def new_thoughts(emergencies: int) -> Iterator[Row]:
    """An invented site on which every emergency rules out the others, and may become the last."""
    names = [f"E{n}" for n in range(emergencies)]
    lines = ["[stations.DECK]"]
    for number, name in enumerate(names):
        later = names[number + 1 :]
        lines += [f"[emergencies.{name}]", 'station = "DECK"', f"excludes = {later}"]
        lines += [f"escalates_to = {later[-1:]}"]
        for section in ("alarms", "announcements", "threats"):
            lines += [f"[{section}.{section}_{name}]", f'emergency = "{name}"']
    site, rng, times = parse_site("\n".join(lines)), random.Random(0), []
    agent = Agent("Ann", ALERT, site)
    for time, alarm in enumerate(5 * list(site.alarms)):
        agent.step(time, [Stimulus("alarm", alarm)])
        for threat in rng.sample(list(site.threats), 3):
            start = perf_counter()
            agent.step(time, [Stimulus("threat", threat)])
            times.append(perf_counter() - start)
    work = f"one new state of mind, on a site of {emergencies} emergencies that exclude each other"
    yield Row(work, f"{statistics.median(times) * 1e3:.2f} ms")


def rows(setting: Setting) -> Iterator[Row]:
    yield from one_agent()
    yield from crew(10_000)
    yield from crew(100_000)
    for emergencies in (4, 10, 16):
        yield from new_thoughts(emergencies)

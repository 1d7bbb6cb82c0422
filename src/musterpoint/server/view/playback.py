"""A simulated drill as the page draws it. These run in worker processes."""

from collections.abc import Mapping

import numpy as np
from pydantic_core import to_json

from musterpoint.awareness.atoms import phase_name, split_atom
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.drill.coding.coded import code_log
from musterpoint.drill.scenario import Scenario, Signal
from musterpoint.drill.simulation.playback import Trace, trace
from musterpoint.drill.simulation.running import simulate
from musterpoint.mln import Atom
from musterpoint.report.debrief.page import debrief_html
from musterpoint.report.debrief.reviewing import review
from musterpoint.report.deck_plan import DeckPlan
from musterpoint.server.protocol.replies import Debrief

_MOST_SAMPLES = 1200


def playback(
    scenario: Scenario, crew: int, mix: Mapping[Profile, float], seed: int, home: Site | None
) -> bytes:
    """Places, in the units of the SVG `plan`, and densities come `every` so many seconds."""
    every = max(0.5, scenario.end / _MOST_SAMPLES)
    played = trace(scenario, crew=crew, profile=mix, seed=seed, every=every, alarms_of=home)
    plan, site, words = DeckPlan(scenario.deck), scenario.site, Vocabulary(scenario.site)
    offsets = np.array(plan.offsets)[played.level]
    places = np.round(offsets + plan.scale * np.stack([played.x, played.y], -1), 1)
    duration = float(played.times[-1])
    threats = [hazard.threat for hazard in scenario.hazards]
    reply = {
        "title": scenario.title,
        "site": site.name,
        "plan": plan.svg(),
        "width": plan.width,
        "height": plan.height,
        "every": every,
        "duration": duration,
        "beliefs": [{"name": name, "wording": words.says(_now(name))} for name in played.queries],
        "sounds": [_sound(signal, scenario, duration) for signal in scenario.timeline],
        "clouds": [
            {
                "wording": site.wording(name),
                "shape": f"deck-threat-{number}",
                "density": _rounded(played.density[:, np.equal(threats, name)].max(axis=1)),
            }
            for number, name in enumerate(scenario.deck.threats)
        ],
        "people": [
            {
                "name": name,
                "profile": played.profiles[person],
                "x": places[:, person, 0].tolist(),
                "y": places[:, person, 1].tolist(),
                "level": played.level[:, person].tolist(),
                "thoughts": _thoughts(played, person),
            }
            for person, name in enumerate(played.people)
        ],
    }
    return to_json(reply)


def playback_debrief(
    scenario: Scenario, crew: int, mix: Mapping[Profile, float], seed: int, home: Site | None
) -> bytes:
    log = simulate(scenario, crew=crew, profile=mix, seed=seed, alarms_of=home).log
    html = debrief_html(review(code_log(log)))
    return to_json(Debrief(html=html, warnings=[]))


def _now(belief: str) -> Atom:
    atom = split_atom(belief)
    return Atom(atom.predicate, (*atom.args, phase_name(0))) if atom.args else atom


def _rounded(values: np.ndarray) -> list[float]:
    rounded: list[float] = values.astype(np.float64).round(3).tolist()
    return rounded


def _sound(signal: Signal, scenario: Scenario, duration: float) -> dict[str, object]:
    site = scenario.site
    later = (s.at for s in scenario.timeline if s.at > signal.at and not s.announcement)
    name = signal.alarm or signal.announcement
    return {
        "at": signal.at,
        "until": signal.at + signal.lasts if signal.announcement else next(later, duration + 1),
        "kind": "alarm" if signal.alarm else "announcement" if name else "all_clear",
        "wording": site.wording(name) if name else "the all clear",
        "station": (site.alarms[signal.alarm].station or "") if signal.alarm else "",
    }


def _thoughts(played: Trace, person: int) -> list[dict[str, object]]:
    """A person's mind at each sample in which it changes."""
    columns = (played.emergency, played.station, played.reason, played.mustered)
    minds = np.column_stack([*(column[:, person] for column in columns), played.beliefs[:, person]])
    changes = np.flatnonzero(np.append(True, (minds[1:] != minds[:-1]).any(axis=1)))
    emergencies, stations = (*played.emergencies, ""), (*played.stations, "")
    return [
        {
            "at": float(played.times[sample]),
            "emergency": emergencies[played.emergency[sample, person]],
            "station": stations[played.station[sample, person]],
            "reason": played.reasons[played.reason[sample, person]],
            "mustered": bool(played.mustered[sample, person]),
            "beliefs": _rounded(played.beliefs[sample, person]),
        }
        for sample in changes.tolist()
    ]

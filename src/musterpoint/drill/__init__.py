"""Decks, scenarios, simulated drills, event logs and the coding of a log into cues."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.drill.coding.agreement import agreement as agreement
    from musterpoint.drill.coding.coded import Coding as Coding
    from musterpoint.drill.coding.coded import Moment as Moment
    from musterpoint.drill.coding.coded import Visit as Visit
    from musterpoint.drill.coding.coded import code_log as code_log
    from musterpoint.drill.coding.phases import Phase as Phase
    from musterpoint.drill.deck import Area as Area
    from musterpoint.drill.deck import Deck as Deck
    from musterpoint.drill.deck import Level as Level
    from musterpoint.drill.deck import Way as Way
    from musterpoint.drill.hosting.hosted import Condition as Condition
    from musterpoint.drill.hosting.hosted import HostedDrill as HostedDrill
    from musterpoint.drill.hosting.hosted import Observation as Observation
    from musterpoint.drill.inputs import Input as Input
    from musterpoint.drill.inputs import load_input as load_input
    from musterpoint.drill.logs.events import EVENTS as EVENTS
    from musterpoint.drill.logs.events import Event as Event
    from musterpoint.drill.logs.log import Log as Log
    from musterpoint.drill.logs.reading import read_log as read_log
    from musterpoint.drill.logs.writing import write_log as write_log
    from musterpoint.drill.scenario import SCENARIOS as SCENARIOS
    from musterpoint.drill.scenario import Scenario as Scenario
    from musterpoint.drill.scenario import load_scenario as load_scenario
    from musterpoint.drill.simulation.drills import Drills as Drills
    from musterpoint.drill.simulation.drills import simulate as simulate
    from musterpoint.drill.simulation.playback import Trace as Trace
    from musterpoint.drill.simulation.playback import trace as trace

__getattr__ = exports(
    __name__,
    {
        "coding.agreement": ["agreement"],
        "coding.coded": ["Coding", "Moment", "Visit", "code_log"],
        "coding.phases": ["Phase"],
        "deck": ["Area", "Deck", "Level", "Way"],
        "hosting.hosted": ["Condition", "HostedDrill", "Observation"],
        "inputs": ["Input", "load_input"],
        "logs.events": ["EVENTS", "Event"],
        "logs.log": ["Log"],
        "logs.reading": ["read_log"],
        "logs.writing": ["write_log"],
        "scenario": ["SCENARIOS", "Scenario", "load_scenario"],
        "simulation.drills": ["Drills", "simulate"],
        "simulation.playback": ["Trace", "trace"],
    },
)

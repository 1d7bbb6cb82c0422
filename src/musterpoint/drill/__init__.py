"""Decks, scenarios, simulated drills, event logs and the coding of a log into cues."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.drill.coding.coded import Coding as Coding
    from musterpoint.drill.coding.coded import code_log as code_log
    from musterpoint.drill.hosting.hosted import Condition as Condition
    from musterpoint.drill.hosting.hosted import HostedDrill as HostedDrill
    from musterpoint.drill.hosting.hosted import Observation as Observation
    from musterpoint.drill.inputs import Input as Input
    from musterpoint.drill.inputs import load_input as load_input
    from musterpoint.drill.logs.events import Event as Event
    from musterpoint.drill.logs.log import Log as Log
    from musterpoint.drill.logs.reading import read_log as read_log
    from musterpoint.drill.logs.writing import write_log as write_log
    from musterpoint.drill.scenario import Scenario as Scenario
    from musterpoint.drill.scenario import load_scenario as load_scenario
    from musterpoint.drill.simulation.results import Simulation as Simulation
    from musterpoint.drill.simulation.running import simulate as simulate

__getattr__ = exports(
    __name__,
    {
        "coding.coded": ["Coding", "code_log"],
        "hosting.hosted": ["Condition", "HostedDrill", "Observation"],
        "inputs": ["Input", "load_input"],
        "logs.events": ["Event"],
        "logs.log": ["Log"],
        "logs.reading": ["read_log"],
        "logs.writing": ["write_log"],
        "scenario": ["Scenario", "load_scenario"],
        "simulation.results": ["Simulation"],
        "simulation.running": ["simulate"],
    },
)

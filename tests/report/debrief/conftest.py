import pytest

from musterpoint.drill import Event, Log, code_log, load_scenario, simulate
from musterpoint.drill.logs.events import RECORDS
from musterpoint.report import review

TO_STAIRS = ["C_CORRIDOR_1", "MAIN_STAIRS_C", "MAIN_STAIRS_A", "A_LOBBY"]
TO_BOAT = ["A_EXIT", "WALKWAY_WEST", "WALKWAY_MIDDLE", "LIFEBOAT"]


def walk(name, start, areas, muster=None):
    events = [Event(start + 5 * n, "enter", name, area) for n, area in enumerate(areas)]
    return events + [Event(events[-1].time + 1, "muster", name, muster)] * bool(muster)


@pytest.fixture(scope="session")
def events():
    """Ada answers both alarms. Smoke turns Ben. Cho stays in the mess hall, and Dev in bed."""
    found = [Event(0, "alarm", "", "GPA"), Event(100, "alarm", "", "PAPA")]
    found += [Event(110, "announcement", "", "PA_PAPA"), Event(500, "end")]
    found += [Event(0, "enter", name, "CABIN_01") for name in ("Ada", "Ben", "Cho", "Dev")]
    for name in ("Ada", "Ben", "Cho"):
        found += [Event(2, "pause", name), Event(4, "resume", name)]
        found += walk(name, 8, [*TO_STAIRS, "A_CORRIDOR", "MESSHALL"], "MESSHALL")
    found += [Event(102, "pause", "Ada"), Event(104, "resume", "Ada")]
    found += walk("Ada", 105, ["A_CORRIDOR", "A_LOBBY", *TO_BOAT], "LIFEBOAT")
    found += [Event(200, "threat", "Ben", "SMK_MSHA")]
    return found + walk("Ben", 205, ["A_CORRIDOR", "A_LOBBY", *TO_BOAT], "LIFEBOAT")


@pytest.fixture(scope="session")
def drills_of():
    def drills_of(events, now=None, deck=True, records=RECORDS, **options):
        log = events
        if not isinstance(log, Log):
            log = Log.of(events, deck=load_scenario().deck if deck else None, records=records)
        return review(code_log(log, now), **options)

    return drills_of


@pytest.fixture(scope="session")
def simulated(drills_of):
    drills = simulate(crew=300, profile="trained=3,novice=2,expert=1", seed=11)
    return drills, drills_of(drills.log)[0]

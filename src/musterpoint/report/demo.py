"""Three simulated drills of a mixed crew, and their debrief."""

from pathlib import Path

from musterpoint.common.files import PathLike
from musterpoint.drill.logs.writing import write_log
from musterpoint.drill.simulation.results import make_folder
from musterpoint.drill.simulation.running import simulate
from musterpoint.report.debrief.findings import Drill
from musterpoint.report.debrief.page import write_debrief
from musterpoint.report.debrief.reviewing import review

# No name that a real drill's files might have, since they are replaced.
PAGE = "simulated-debrief.html"
_CREW = 18
# The crew does not learn: each drill is given a more practised mix, so that there is a trend.
_MIXES = ("trained=5,novice=13", "expert=1,trained=9,novice=8", "expert=3,trained=11,novice=4")


def write_demo(folder: PathLike) -> Drill:
    """Write each drill's log and the debrief `PAGE` into `folder`. Returns the last drill."""
    make_folder(folder)
    drills: list[Drill] = []
    for number, mix in enumerate(_MIXES, 1):
        path = Path(folder, f"simulated-drill-{number}.csv")
        write_log(simulate(crew=_CREW, profile=mix, seed=number).log, path)
        drills += review(path.absolute())
    write_debrief(drills, Path(folder, PAGE))
    return drills[-1]

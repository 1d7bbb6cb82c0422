"""Three simulated drills of a mixed crew, and their debrief."""

import os
from pathlib import Path

from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.drill import simulate, write_log
from musterpoint.report.debrief import Drill, review, write_debrief

# No name that a real drill's files might have, since they are replaced.
PAGE = "simulated-debrief.html"
_CREW = 18
# The crew does not learn: each drill is given a more practised mix, so that there is a trend.
_MIXES = ("trained=5,novice=13", "expert=1,trained=9,novice=8", "expert=3,trained=11,novice=4")


def write_demo(folder: PathLike) -> Drill:
    """Write each drill's log and the debrief `PAGE` into `folder`. Returns the last drill."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", os.fspath(folder)) from None
    drills: list[Drill] = []
    for number, mix in enumerate(_MIXES, 1):
        path = Path(folder, f"simulated-drill-{number}.csv")
        write_log(simulate(crew=_CREW, profile=mix, seed=number).log, path)
        drills += review(path.absolute())
    write_debrief(drills, Path(folder, PAGE))
    return drills[-1]

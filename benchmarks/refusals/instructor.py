"""Tables, workbooks, scenarios, logs and debriefs that are just too large."""

import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import xlsxwriter

from benchmarks.harness import MUSTERPOINT
from benchmarks.refusals import Refusal
from musterpoint.common import limits

SHEET = 'participant,"L(GPA,T0)"'
LOG = "time,participant,event,subject\n"
ALARM = '{at = 0, alarm = "GPA"}'


def sheet(people: int, phase: int = 0) -> str:
    return f'participant,"L(GPA,T{phase})"\n' + "".join(f"P{n},{n % 2}\n" for n in range(people))


def alarms(phases: int) -> str:
    return "".join(f"{n},,alarm,{('GPA', 'PAPA')[n % 2]}\n" for n in range(phases))


def scenario(deck: str = '"galley-fire"', timeline: str = ALARM, more: str = "") -> str:
    return f"deck = {deck}\ntimeline = [{timeline}]\n{more}"


def texts() -> Iterator[tuple[str, str, str, str]]:
    """The limit, the command up to its input, that input's text, and words of the refusal."""
    wide = limits.TABLE_CELLS // 1000
    simulate, debrief = "simulate --crew 1", "debrief -o out.html"
    yield "TABLE_COLUMNS", "assess", SHEET + ",x" * limits.TABLE_COLUMNS, "columns"
    yield "TABLE_CELLS", "assess", SHEET + ",x" * 998 + ("\nA" + ",1" * 999) * (wide + 2), "cells"
    yield "HEADER_ROWS", "assess", "title\n" * limits.HEADER_ROWS + sheet(2), "header"
    yield "HEADER_CHARACTERS", "assess", " " * limits.HEADER_CHARACTERS + "\n" + sheet(2), "header"
    yield "WORKSHEET_ROWS", "assess -o out.xlsx", sheet(limits.WORKSHEET_ROWS), "write CSV"
    yield "PHASES", "assess", sheet(2, limits.PHASES), "phases"
    yield "PHASES", "assess", LOG + alarms(limits.PHASES + 1) + "0,A,pause,", "phases"
    yield "LOG_EVENTS", "assess", LOG + "0,A,pause,\n" * (limits.LOG_EVENTS + 1), "events"
    yield "LOG_SECONDS", "assess", f"{LOG}0,A,pause,\n{limits.LOG_SECONDS + 1},,end,", "seconds"
    crowd = range(limits.LOG_CUES // (7 * limits.PHASES) + 1)
    paused = "".join(f"0,P{n},pause,\n" for n in crowd)
    yield "LOG_CUES", "assess", LOG + alarms(limits.PHASES) + paused, "people times cues"
    yield "DEBRIEF_READINGS", debrief, sheet(limits.DEBRIEF_READINGS + 1), "people times phases"
    yield "DEBRIEF_DRILLS", debrief + " x" * limits.DEBRIEF_DRILLS, sheet(1), "drills"
    for name, key, most in (
        ("DECK_AREAS", "areas", limits.DECK_AREAS),
        ("DECK_WAYS", "ways", limits.DECK_WAYS),
    ):
        yield name, simulate, scenario(f"{{{key} = [{'{},' * (most + 1)}]}}"), key
    far = f'{{areas = [{{name = "A", at = [0, {limits.DECK_METRES + 1}]}}]}}'
    yield "DECK_METRES", simulate, scenario(far), "metres"
    timeline = f"{ALARM}," * (limits.SCENARIO_ENTRIES + 1)
    yield "SCENARIO_ENTRIES", simulate, scenario(timeline=timeline), "entries"
    lasting = f"duration = {limits.SCENARIO_SECONDS + 1}"
    yield "SCENARIO_SECONDS", simulate, scenario(more=lasting), "at most"
    yield "DRILL_CREW", f"simulate --crew {limits.DRILL_CREW + 1}", scenario(), "people"
    yield "DRILL_PEOPLE", f"{simulate} --runs {limits.DRILL_PEOPLE + 1}", scenario(), "people"


def cases(folder: Path) -> Iterator[Refusal]:
    for limit, command, text, words in texts():
        (folder / "input").write_text(text)
        yield Refusal(limit, [MUSTERPOINT, *command.split(), "input"], words)

    with zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/worksheets/sheet1.xml", bytes(limits.WORKBOOK_BYTES + 1))
    yield Refusal("WORKBOOK_BYTES", [MUSTERPOINT, "assess", "bomb.xlsx"], "unpacks")
    with xlsxwriter.Workbook(folder / "sparse.xlsx") as book:
        book.add_worksheet().write(limits.WORKBOOK_CELLS // 100, 99, "a stray cell")
    yield Refusal("WORKBOOK_CELLS", [MUSTERPOINT, "assess", "sparse.xlsx"], "cells")
    playback = "from musterpoint.drill.simulation.playback import trace"
    refused = f"try: trace(crew={limits.TRACE_SAMPLES // 600 + 1})\nexcept ValueError as e: exit(e)"
    yield Refusal("TRACE_SAMPLES", [sys.executable, "-c", f"{playback}\n{refused}"], "positions")

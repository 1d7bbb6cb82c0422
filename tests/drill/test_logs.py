import csv
import json
import random
import re
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from musterpoint.awareness.site import load_site
from musterpoint.common.errors import InputError, InputWarning
from musterpoint.drill import (
    Event,
    Log,
    code_log,
    load_input,
    load_scenario,
    read_log,
    simulate,
    write_log,
)

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "examples" / "events.csv").read_text()
HEADER, *ROWS = csv.reader(TEXT.splitlines())
SETUP, ROWS = ROWS[:3], ROWS[3:]
NIGHT = datetime(2031, 3, 4, 23, 59)


def coded(text, name="log.csv"):
    return load_input(name, text.encode()).sheet.frame()


def table(rows, header=HEADER, separator=","):
    """The rows under a header, and then the example's setup rows."""
    setup = [[*[""] * (header[0] == "run"), *row] for row in SETUP]
    return "\n".join(separator.join(row) for row in [header, *rows, *setup])


def retimed(spell, separator=";"):
    return table([[spell(float(time)), *rest] for time, *rest in ROWS], separator=separator)


def stamp(form, start=NIGHT):
    return lambda time: (start + timedelta(seconds=time)).strftime(form)


@pytest.mark.parametrize(
    "spell",
    [
        lambda time: f"{time:.2f}".replace(".", ","),
        lambda time: f"{time:g} s",
        lambda time: f"{time + 1000.1:,.1f}",
        lambda time: f"{time + 1_900_000_000.3}",
        stamp("%Y-%m-%dT%H:%M:%S.%fZ"),
        stamp("%d.%m.%Y %H:%M:%S,%f"),
        stamp("%m/%d/%y %I:%M:%S.%f %p"),
        stamp("%H:%M:%S.%f", datetime(2031, 1, 1, 9)),
        lambda time: (
            stamp("%Y-%m-%d %H:%M:%S.%f+01:00")(time + 3600)
            if time > 70
            else stamp("%Y-%m-%d %H:%M:%S.%f-0230")(time - 9000)
        ),
    ],
)
def test_every_spelling_of_time_gives_the_same_cues(spell):
    assert coded(retimed(spell)).equals(coded(TEXT))


@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (stamp("%H:%M:%S"), "times need their dates"),
        (stamp("%M:%S"), "cannot read the time '59:00'"),
        (lambda time: f"{time // 60:02.0f}:{time % 60:02.0f}:00", "hours and minutes"),
        (lambda time: f"{time * 1000:.0f}", "milliseconds"),
        (lambda time: f"{1.9e12 + time * 1000:.0f}", "too large to be seconds"),
        (lambda time: f"{47000 + time / 86400}", "day numbers"),
        (lambda time: f"{time + 1000:,.0f}", "decimals or thousands"),
    ],
)
def test_times_that_could_mislead_are_refused(spell, message):
    with pytest.raises(InputError, match=message):
        coded(retimed(spell))


def test_row_order_case_titles_and_other_spellings_change_nothing():
    rows = [
        [time, who, event.replace("_", " ").title(), subject.lower(), "note"]
        for time, who, event, subject in random.Random(0).sample(ROWS, len(ROWS))
    ]
    header = ["Time (s)", "Person", "EVENT", " subject ", "Notes"]
    assert coded("Night drill\n\n" + table(rows, header, "\t")).equals(coded(TEXT))


def test_json_lines_match_csv():
    objects = [{k: v for k, v in zip(HEADER, row, strict=True) if v} for row in ROWS]
    lines = [json.dumps(one | {"time": float(one["time"]), "x": [1]}) for one in objects]
    plain = [json.dumps(one | {"time": float(one["time"]), "run": 7}) for one in objects]
    setup = [json.dumps({"event": "setup", "subject": row[-1]}) for row in SETUP]
    lines.append(setup[-1])
    assert coded("\r\n".join(plain + setup), "plain.jsonl").equals(coded(TEXT))
    lines.append('{"event": "setup", "subject": {"format": 1, "scenario": "galley-fire"}}')
    assert coded("\r\n\r\n".join(lines), "upload").equals(coded(TEXT))
    with pytest.raises(InputError, match=r"log\.jsonl:2: expected one whole JSON object"):
        coded(lines[0] + "\n" + "[" * 100_000, "log.jsonl")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("5,Ada,pawse,", "cell C2 (row 2, column event): there is no event 'pawse'; did you mean"),
        ("5,,alarm,PAPPA", "no alarm 'PAPPA' on the site platform; did you mean PAPA?"),
        ("5,,pause,", "needs a participant"),
        ("5,Ada,muster,", "the station is missing"),
        (",Ada,pause,", "has no time"),
        ('0,,setup,"{""format"":2,""new"":1}"', "upgrade Musterpoint"),
        ('0,,setup,"{""site"":""my-site.toml""}"', "'my-site.toml' is not known here"),
        ("0,,setup,platform", "a JSON object"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        coded(table([[row], *ROWS]))


def test_events_in_memory_are_checked_too():
    with pytest.raises(InputError, match="row 2, column subject: there is no threat 'FOG'"):
        Log.of([Event(0, "alarm", subject="GPA"), Event(1, "threat", "Ada", "FOG")])


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl"])
def test_a_stored_log_opens(name):
    coding = load_input(ROOT / "tests" / "stored" / "v1" / name).coding
    assert coding.log.simulated
    assert coding.log.deck.area("Boats").station == "LIFEBOAT"
    assert coding.mustered("P1").area == "LIFEBOAT"


def test_a_stored_log_that_was_typed_by_hand_opens():
    coding = load_input(ROOT / "tests" / "stored" / "v1" / "typed-events.csv").coding
    assert (coding.log.title, coding.mustered("Olsen")) == ("An invented drill", (70, "MESSHALL"))
    cues = coding.sheet.frame().select("not recorded", "ST(SMK_STAI,T0)", "L(GPA,T0)")
    assert cues.rows() == [("enter, pause", 1, None), ("enter, pause", 0, 1)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
def test_a_simulated_log_carries_its_own_site_and_deck(tmp_path, suffix):
    site = load_site("gas-platform").to_toml().replace("GAS_REFUGE", "HAVEN")
    (tmp_path / "site.toml").write_text(site)
    script = load_scenario("gas-leak").files[0].read_text().replace("GAS_REFUGE", "HAVEN")
    (tmp_path / "drill.toml").write_text(script.replace('"gas-platform"', '"site.toml"'))
    drills = simulate(tmp_path / "drill.toml", crew=4, runs=11)
    (tmp_path / "site.toml").unlink()
    write_log(drills.log, path := tmp_path / f"events{suffix}")
    found = load_input(path)
    assert (found.site, found.coding.log.deck) == (drills.scenario.site, drills.scenario.deck)
    assert found.sheet.frame().equals(code_log(drills.log).sheet.frame())


def test_joined_logs_need_their_own_runs():
    text = (ROOT / "tests" / "stored" / "v1" / "events.csv").read_text()
    with pytest.raises(InputError, match="several logs are joined"):
        coded(text + text)


def test_the_same_person_in_two_runs_gets_two_rows():
    rows = [[run, *row] for run in ("10", "9") for row in ROWS]
    log = read_log("log.csv", table(rows, ["run", *HEADER]).encode())
    assert log.names == ("Ada", "Ben", "Cho") * 2
    assert log.people[::3] == ("Ada (run 9)", "Ada (run 10)")
    assert np.array_equal(*np.split(code_log(log).sheet.values, 2))


def test_solo_sessions_each_have_their_own_phases():
    rows = [
        [str(float(time) + shift), name, *rest]
        for name, shift in (("Ada", 0), ("Ben", 5000))
        for time, who, *rest in ROWS
        if who in (name, "")
    ]
    assert coded(table(rows)).equals(coded(TEXT).head(2))


def test_names_may_be_typed_as_the_debrief_words_them():
    typed = TEXT.replace("participant", "Name").replace(",alarm,GPA", ",alarm,General alarm")
    typed = typed.replace("SMK_STAI", "smoke in the stairwell").replace("MESSHALL", "Mess hall")
    assert coded(typed.replace("muster,LIFEBOAT", "musters,the lifeboat station")).equals(
        coded(TEXT)
    )


@pytest.mark.parametrize(
    ("old", "new", "caveat"),
    [
        ("A_EXIT", "Porch", "Porch: not on the deck"),
        (",,setup,scenario: galley-fire", "", "no deck plan"),
        (",,setup,records: enter pause threat muster", "", "does not say what it records"),
        ("200,,all_clear,", "", "does not say when the drill ended"),
    ],
)
def test_what_had_to_be_assumed_is_said(old, new, caveat):
    with pytest.warns(InputWarning, match=caveat):
        (said,) = load_input("log.csv", TEXT.replace(old, new).encode()).coding.caveats
    assert caveat in said


def test_names_stay_text(tmp_path):
    write_log(Log.of([Event(0, "enter", "=1+1", "@hall")]), path := tmp_path / "events.csv")
    assert not any(
        c[:1] in tuple("=@") for row in csv.reader(path.read_text().splitlines()) for c in row
    )
    assert read_log(path).people == ("=1+1",)


def test_a_sheet_is_not_taken_for_a_log_and_loads_none_of_its_code():
    program = """
import sys
from musterpoint.drill.inputs import load_input
found = load_input("s.csv", b'participant,time,event,"L(GPA,T0)"\\nAda,9:00,night drill,1')
assert found.coding is None and len(found.sheet.cues) == 1
assert not {"networkx", "musterpoint.drill.logs.reading"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_json_lines_may_have_keys_and_spellings_of_their_own():
    line = (
        '{{"Timestamp": {}, "Player": "A", "event": "{}", "subject": {}, "x": -1.5e3, "up": true}}'
    )
    rows = [(0.25, "alarm", '"GPA"'), (4, "pause", "null"), (9.5, "threat", '"SMK_STAI"')]
    quick = "\n".join(line.format(*row) for row in rows)
    for text in (quick, quick.replace("true", "[true]")):
        log = read_log("own.jsonl", text.encode())
        assert (log.names, log.time.tolist()) == (("A",), [0.25, 4, 9.5])

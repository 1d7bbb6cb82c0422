import numpy as np
import pandas as pd
import polars as pl
import pytest

from musterpoint.awareness import Sheet, Vocabulary, read_sheet
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.tables import write_table
from musterpoint.common.errors import InputError, InputWarning, LimitError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom

HEARD = Atom("L", ("GPA", "T0"))
CLEAN = "participant;L(GPA,T0);ST(SMK_VENT,T1);R(GPA,T0)\nA;1;0;1\nB;0;;\n"


def read(text, **options):
    return read_sheet(text.encode(), name="s.csv", **options)


def test_cues_outcomes_and_extras_are_told_apart():
    sheet = read_sheet(PARTICIPANTS)
    assert (len(sheet), len(sheet.cues), len(sheet.outcomes), sheet.phases) == (5, 17, 5, 2)
    assert sheet.extras["group"].to_list() == list("11122")
    assert read(CLEAN).values.tolist() == [[TRUE, FALSE], [FALSE, UNOBSERVED]]
    assert read(CLEAN).observed.tolist() == [[TRUE], [UNOBSERVED]]


@pytest.mark.parametrize(
    "text",
    [
        "Name;listens (gpa, t0);Sees Threat(smk vent,T1);RECOGNIZES(GPA,T0)\nA;Yes;NO;x\nB;n;?;n/a",
        "ID;L(GPA;T0);ST(SMK_VENT;T1);R(GPA;T0)\nA;TRUE;FALSE;1,0\nB;0.0; ;not observed",
        "participant,L(GPA,T0),ST(SMK_VENT,T1),R(GPA,T0)\nA,✓,0,1\nB,0\n",
        "R(GPA,T0)\tST(SMK_VENT,T1)\tParticipant ID\tL(GPA,T0)\n1\t0\tA\t1\n\t\tB\t0\n",
        f"Name;Fire drill\nParticipants;2\n\n{CLEAN}\n\n",
        CLEAN.replace("participant", "Who was it"),
        CLEAN.replace("participant", ""),
        CLEAN.replace("\n", ";;\n"),
        CLEAN.replace("1;", "\uff11\u00a0;"),
    ],
)
def test_sheets_as_people_keep_them(text):
    assert read(text).frame().equals(read(CLEAN).frame())


def test_every_kind_of_source_gives_the_same_sheet(tmp_path):
    clean = read_sheet(PARTICIPANTS).frame()
    write_table(clean, tmp_path / "s.xlsx")
    pd.read_csv(PARTICIPANTS).to_excel(
        tmp_path / "pandas.xlsx", index=False, startrow=2, startcol=1
    )
    booleans = clean.with_columns(pl.col(pl.Int8).cast(pl.Boolean))
    files = [tmp_path / "s.xlsx", tmp_path / "pandas.xlsx"]
    for source in [*files, pl.read_csv(PARTICIPANTS), pd.read_csv(PARTICIPANTS), booleans]:
        assert read_sheet(source).frame().equals(clean)


@pytest.mark.parametrize(
    "header",
    [
        *["Lisens(PAPA,T1)", "L(PPA,T1)", "L(PAPA,TI)", "L(PAPA)", "L(PAPA,T1", "LL(PAPA,T1)"],
        *["L_PAPA_T1", "L PAPA T1", "L[PAPA,T1]", "LPAPAT1", "Heard(PAPA,T1)", "not L(PAPA,T1)"],
        *["Listens", "Foo(Bar,T1)", "L(T1,PAPA)", "HES(FIER,T0)", "KETA(FIRE,GPA)", "l(gpa,t0)"],
        *["L(GPA,T0).1", "L(PAPA,1)", "HasSomeEmergSit"],
    ],
)
def test_a_misspelt_or_repeated_column_is_an_error(header):
    with pytest.raises(InputError, match=r"s\.csv, cell C1: "):
        read(f"participant;L(GPA,T0);{header}\nA;1;0\n")


def test_a_misspelling_gets_a_suggestion_in_its_own_phase():
    with pytest.raises(InputError, match=r"did you mean L\(PAPA,T1\)"):
        read("participant;Lisens(PAPA,T1)\nA;1\n")


@pytest.mark.parametrize(
    "header",
    ["Age (years)", "Time (s)", "HSE", "Stress (T1)", "L(GPA,T0) notes", "Station", "name", "L"],
)
def test_extra_columns_are_carried(header):
    sheet = read(f"participant;L(GPA,T0);{header}\nA;1;007\n")
    assert sheet.extras.to_dicts() == [{header: "007"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "C;maybe;0;0", r"cell B4 \(row 4, column L\(GPA,T0\)\): cannot read 'maybe'"),
        (CLEAN + "C;1;-;0", "cell C4.*cannot read '-'"),
        (CLEAN + "C;1;0;0.5", "cell D4.*cannot read '0.5'"),
        (CLEAN + "\n A ;1;0;0", "cell A5.*A is repeated from cell A2"),
        (CLEAN + ";1;0;0", "cell A4.*no participant's name"),
        (CLEAN + "C;✓;x;0", "cell C4.*beside the tick in cell B4"),
        ("participant;;L(GPA,T0)\nA;1;0", "cell B2.*column has no name"),
        ("participant;L(GPA,T0)\n", "no participant under it"),
        ("participant;A;B\nL(GPA,T0);1;0", "found no cue column"),
        ("L(GPA,T0);L(PAPA,T1)\n1;0", "no column of names"),
    ],
)
def test_errors_name_the_cell(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_phase_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="cell B1"):
        read("participant;L(GPA,T999999)\nA;1")


def test_a_sheet_of_only_yeses_is_ambiguous():
    text = "participant;L(GPA,T0);L(PAPA,T1);R(PAPA,T1)\nA;x;;\nB;x;?;x\n"
    with pytest.raises(InputError, match=r"cell C2.*ambiguous.*--blanks false.*--blanks unobs"):
        read(text)
    assert read(text, blanks="unobserved").values[:, 1].tolist() == [UNOBSERVED, UNOBSERVED]
    as_false = read(text, blanks="false")
    assert as_false.values[:, 1].tolist() == [FALSE, UNOBSERVED]
    assert as_false.observed[:, 0].tolist() == [UNOBSERVED, TRUE]


@pytest.mark.parametrize("remark", ["# night shift", "Source: the replay", "```", "-----"])
def test_a_remark_is_not_a_person(remark):
    with pytest.warns(InputWarning, match="remark.*row 4"):
        assert len(read(CLEAN + remark)) == 2
    assert len(read(f"{CLEAN}{remark};1;0;0")) == 3


def test_a_person_with_nothing_recorded_is_kept_and_pointed_out():
    with pytest.warns(InputWarning, match=r"nothing is recorded for C \(row 4\)"):
        assert read(CLEAN + "C;;;").values[2].tolist() == [UNOBSERVED] * 2


def test_a_sheet_from_arrays_reads_back_even_with_no_false():
    sheet = Sheet.of(["=A", "B"], {HEARD: np.array([TRUE, UNOBSERVED])}, Vocabulary())
    again = read(sheet.frame().write_csv())
    assert again.participants.to_list() == ["=A", "B"]
    assert np.array_equal(again.values, sheet.values)


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        ("AA", {HEARD: [1, 0]}),
        ("AB", {HEARD: [1]}),
        ("AB", {HEARD: [1, 2]}),
        ("AB", {Atom("L", ("BELL", "T0")): [1, 0]}),
    ],
)
def test_bad_arrays_are_refused(names, columns):
    with pytest.raises(InputError):
        Sheet.of(list(names), columns, Vocabulary())


def test_finding_a_participant():
    sheet = read_sheet(PARTICIPANTS)
    assert sheet.index(" p3g1 ") == 2
    with pytest.raises(InputError, match="did you mean P3G2"):
        sheet.index("P3G22")

import pickle
from pathlib import Path

import pytest

from musterpoint.awareness import (
    AwarenessModel,
    Vocabulary,
    label,
    load_profile,
    load_site,
    packaged_rules,
)
from musterpoint.awareness.profile import PROFILES, parse_profile
from musterpoint.awareness.site import SITES, parse_site
from musterpoint.common.errors import InputError, InputWarning

STORED = Path(__file__).parents[1] / "stored" / "v1"
SMALL = """
[emergencies.flood]
station = "deck"
[alarms.bell]
emergency = "Flood"
[stations.deck]
"""


def known(model):
    return {label(atom): value for atom, value in model.knowledge.items() if value is not False}


@pytest.mark.parametrize("name", SITES)
def test_a_site_survives_writing_and_pickling(name, tmp_path):
    site = load_site(name)
    site.save(tmp_path / "s.toml")
    assert load_site(tmp_path / "s.toml") == site == pickle.loads(pickle.dumps(site))


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_survives_writing_and_pickling(name, tmp_path):
    profile = load_profile(name).with_alarms_of("gas-platform")
    profile.save(tmp_path / "p.toml")
    assert load_profile(tmp_path / "p.toml") == profile == pickle.loads(pickle.dumps(profile))


def test_stored_files_open():
    site, profile = load_site(STORED / "site.toml"), load_profile(STORED / "profile.toml")
    assert site.alarms["BELL"].station == "DECK"
    assert profile.weights["5c(BELL)"] == 7
    assert known(AwarenessModel(site, profile))["KETA(FLOOD,BELL)"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("site", [*SITES, parse_site(SMALL)], ids=[*SITES, "small"])
def test_every_built_in_profile_works_on_any_site(site, profile):
    model = AwarenessModel(site, profile, projection=True)
    assert len(model.weights) == len(model.parameters) > 5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"Flood"',
            '"Flod"',
            "alarms.bell.emergency: 'Flod' is not known here; did you mean FLOOD",
        ),
        ('station = "deck"', "", "alarms.bell: name a station here or under emergencies.FLOOD"),
        ("station =", "staton =", "did you mean station"),
        ("[alarms.bell]", "[alarms.deck]", "already used"),
        ("[alarms.bell]", "[alarms.t1]", "kept for phases"),
        ("[alarms.bell]", '[alarms."big bell"]', "a name is a letter"),
        ("[stations", "".join(f"[emergencies.E{n}]\n" for n in range(16)) + "[stations", "to 16"),
        ("[stations.deck]", "", "stations: a site needs at least one"),
        ('station = "deck"', 'excludes = ["flood"]', "not known here"),
    ],
)
def test_a_bad_site_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_site(SMALL.replace(old, new))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[weights]\n5d = 1", "weights.5d: the rules have nothing of that name"),
        ("[weights]\n1 = 1", "nothing of that name"),
        ('[weights]\n2 = "1,5"', "expected a number"),
        ('[weights]\n"5b(x)" = 1\n"5b( X )" = 2', "set twice"),
        ("[rates]\nL = 85", "at most 1"),
        ("[rates]\nHES = 0.5", "nothing of that name"),
        ('[knowledge]\nKETA = "maybe"', "not known here"),
        ("[attention.alarm]\nnotice = [1, 2]", "a chance from 0 to 1"),
        ("[attention.threat]\nfollow = 1", "unknown key"),
        ('rules = "L(agent)"', r"declare L as L\(agent, alarm, time\)"),
        ("rules = '#include \"a.mln\"'", "include"),
        ("format = 2", "upgrade"),
    ],
)
def test_a_bad_profile_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_profile(f'extends = "trained"\n{text}')


def test_an_empty_profile_is_refused():
    with pytest.raises(InputError, match="no weights"):
        parse_profile("")


@pytest.mark.parametrize(
    "text",
    [
        '[weights]\n"5b(SMK_STAIR)" = 1',
        '[weights]\n"5b(SMK_STAI,T0)" = 1',
        '[knowledge.sounds]\ncontinuous = "EVACUTE"',
        '[rates]\n"L(PA_GPA)" = 1',
        '[knowledge]\n"KETA(GPA,FIRE)" = false',
    ],
)
def test_a_key_that_matches_nothing_is_reported(text):
    with pytest.warns(InputWarning, match="matches nothing"):
        AwarenessModel(profile=parse_profile(f'extends = "trained"\n{text}'))


@pytest.mark.filterwarnings("error")
def test_the_narrowest_key_wins_and_a_wide_one_replaces_what_is_inherited():
    profile = parse_profile(
        'extends = "trained"\n[weights]\n5B = 1\n"5b( smk_vent )" = 2\n'
        '[rates]\ndefault = 0.1\nListens = 0.2\n"L(GPA)" = 0.3\n"L(GPA,T1)" = 0.4'
    )
    model = AwarenessModel(profile=profile)
    weights = dict(zip(map(str, model.parameters), model.weights, strict=True))
    assert (weights["5b(SMK_STAI)"], weights["5b(SMK_VENT)"]) == (1, 2)
    rates = dict(zip(map(label, model.cues), model.rates, strict=True))
    cues = ["HFO(PA_GPA,T0)", "L(PAPA,T0)", "L(GPA,T0)", "L(GPA,T1)"]
    assert [rates[cue] for cue in cues] == [0.1, 0.2, 0.3, 0.4]


def test_knowledge_is_the_sites_unless_the_profile_says_otherwise():
    profile = parse_profile(
        'extends = "trained"\n[knowledge]\nopen = ["KETPA"]\nKETT = "unknown"\n'
        '"KETT(SMK_VENT,EVACUATE)" = true\n"KETA(FIRE,GPA)" = false'
    )
    facts = known(AwarenessModel(profile=profile))
    assert facts["KETA(EVACUATE,PAPA)"] is facts["KETT(SMK_VENT,EVACUATE)"] is True
    assert facts["KETT(SMK_STAI,FIRE)"] is facts["KETPA(PA_GPA,EVACUATE)"] is None
    assert not {"KETA(FIRE,GPA)", "KETT(SMK_STAI,EVACUATE)"} & facts.keys()


def test_alarms_learned_elsewhere_are_matched_by_sound():
    facts = known(AwarenessModel("gas-platform", load_profile().with_alarms_of("platform")))
    assert {fact for fact in facts if fact.startswith(("KETA", "KMLA"))} == {
        "KETA(FIRE,GPA)",
        "KMLA(GPA,MESSHALL)",
        "KETA(EVACUATE,GAS_ALARM)",
        "KMLA(GAS_ALARM,LIFEBOAT)",
    }


def test_a_profile_carries_its_own_rules(tmp_path):
    revised = packaged_rules().replace(" ^ BST(a,+al,t) => R", " => R").replace("// [3]", "//")
    extra = "Told(agent, emergency, time)\n4 Told(a,e,t) => HES(a,e,t)\n"
    (tmp_path / "own.mln").write_text(f"{revised}\n{extra}")
    load_profile().with_rules(tmp_path / "own.mln").save(tmp_path / "own.toml")
    (tmp_path / "own.mln").unlink()

    model = AwarenessModel(profile=tmp_path / "own.toml", projection=True)
    told = model.vocabulary.parse("told(fire, t0)")
    assert told in model.cues
    assert model.vocabulary.says(told, False) == "never showed Told (a fire)"
    usual = AwarenessModel(projection=True)
    weights = dict(zip(map(str, model.parameters), model.weights, strict=True))
    assert [weights.pop(str(weight)) for weight in usual.parameters] == list(usual.weights)
    assert list(weights.values()) == [4]


def test_rules_may_not_name_what_the_site_lacks(tmp_path):
    (tmp_path / "own.mln").write_text(packaged_rules() + "\nHES(a,Fyre,t) => HSES(a)\n")
    with pytest.raises(InputError, match="did you mean FIRE"):
        AwarenessModel(profile=load_profile().with_rules(tmp_path / "own.mln"))


def test_atoms_are_read_as_typed_and_put_in_words():
    words = Vocabulary()
    atom = words.parse(" recognizes ( gpa ; t1 ) ")
    assert label(atom) == "R(GPA,T1)"
    assert words.says(atom) == "recognised the general alarm"
    assert words.says(atom, False, phase=True) == "did not recognise the general alarm in phase 2"
    assert words.noun(words.parse("L(GPA,T0)")) == "hearing the general alarm"
    assert words.parse("hses()") == words.parse("Has Some Emrg Sit")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Lisens(GPA,T0)", "did you mean Listens"),
        ("L(GAP,T0)", "did you mean GPA"),
        ("L(GPA)", r"L\(alarm,time\)"),
        ("L(GPA,first)", "not a phase"),
        ("L(GPA,T999)", "past the limit"),
        ("L(GPA,T0", "cannot read"),
    ],
)
def test_a_bad_atom_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Vocabulary().parse(text)

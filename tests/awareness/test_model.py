import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from musterpoint.awareness import AwarenessModel, label, load_profile
from musterpoint.awareness.article import article_figures, figure_scores
from musterpoint.awareness.profile import parse_profile
from musterpoint.mln import UNOBSERVED

ALARMS = {"GPA": ("FIRE", "MESSHALL"), "PAPA": ("EVACUATE", "LIFEBOAT")}
ANNOUNCEMENTS = {"PA_GPA": "FIRE", "PA_PAPA": "EVACUATE"}
THREATS = {"SMK_STAI": "FIRE", "SMK_VENT": "EVACUATE", "SMK_MSHA": "EVACUATE"}
GPA = ["L(GPA,T0)", "HITR(MESSHALL,T0)", "BST(GPA,T0)"]
PA_GPA = ["HFO(PA_GPA,T0)", "FPA(PA_GPA,T0)"]
PAPA = ["L(PAPA,T1)", "HITR(LIFEBOAT,T1)", "BST(PAPA,T1)"]
PA_PAPA = ["HFO(PA_PAPA,T1)", "FPA(PA_PAPA,T1)"]


def beliefs(model, cues):
    row = np.array([[label(cue) in cues for cue in model.cues]], np.int8)
    return dict(zip(map(label, model.queries), model.beliefs(row)[0], strict=True))


def score(w, world):
    """The eight rules and the prior terms, written out for the article's platform."""
    total = w["prior-HSES"] * ("HSES" in world)

    def rule(name, conditions, conclusion):
        return w[name] * (not world.issuperset(conditions) or conclusion in world)

    for t in ("T0", "T1"):
        for alarm, (emergency, station) in ALARMS.items():
            heard, recognised = f"L({alarm},{t})", f"R({alarm},{t})"
            if recognised in world and heard not in world:
                return -np.inf
            acted = [heard, f"HITR({station},{t})", f"BST({alarm},{t})"]
            total += rule(f"2({alarm})", acted, recognised) + rule("3", [heard], "HSES")
            total += rule(f"5c({alarm})", acted, f"HES({emergency},{t})")
            total += w["prior-R"] * (recognised in world)
            total += w["prior-HES"] * (f"HES({emergency},{t})" in world)
        for name, emergency in ANNOUNCEMENTS.items():
            followed = [f"HFO({name},{t})", f"FPA({name},{t})"]
            total += rule(f"5a({name})", followed, f"HES({emergency},{t})")
        for name, emergency in THREATS.items():
            seen = [f"ST({name},{t})"]
            total += rule(f"5b({name})", seen, f"HES({emergency},{t})") + rule("4", seen, "HSES")
        both = [f"HES(FIRE,{t})", f"HES(EVACUATE,{t})"]
        total += rule("6", both, None) + rule("7", both, None)
    return total + rule("8", ["HES(FIRE,T0)", "HES(EVACUATE,T1)", "HES(FIRE,T1)"], None)


def test_the_packaged_rules_mean_what_the_article_says():
    rng, usual = np.random.default_rng(0), AwarenessModel()
    queries = list(map(label, usual.queries))
    worlds = np.array(list(product([False, True], repeat=len(queries))))
    for _ in range(8):
        model = AwarenessModel(profile=usual.to_profile(rng.normal(1, 2, len(usual.weights))))
        weights = dict(zip(map(str, model.parameters), model.weights, strict=True))
        cues = {label(cue) for cue in model.cues if rng.random() < 0.65}
        odds = np.exp([score(weights, cues | set(np.array(queries)[world])) for world in worlds])
        assert list(beliefs(model, cues).values()) == pytest.approx(odds @ worlds / odds.sum())


def test_the_paper_profiles_meet_the_published_figures_and_trained_scores_better():
    figures = article_figures()
    assert len(figures) == 17
    assert max(abs(figure.calibrated - figure.published) for figure in figures) <= 0.03
    article, ours = figure_scores(figures)
    assert article.brier == pytest.approx(0.112, abs=0.001)
    assert ours.brier <= 0.03


def test_the_script_gives_the_packaged_paper_profiles(tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "calibrate.py"
    subprocess.run([sys.executable, script, tmp_path], check=True, capture_output=True)
    for name in ("paper-d1", "paper-d2"):
        fresh, packaged = load_profile(tmp_path / f"{name}.toml"), load_profile(name)
        assert fresh.weights == pytest.approx(packaged.weights, abs=0.03)
        assert replace(fresh, weights=packaged.weights) == packaged


@pytest.mark.parametrize("site", ["platform", "gas-platform"])
@pytest.mark.parametrize("profile", ["trained", "expert", "novice"])
def test_no_rule_is_negative_and_no_cues_mean_no_awareness(site, profile):
    model = AwarenessModel(site, profile, projection=True)
    assert all(w >= 0 for w, p in zip(model.weights, model.parameters, strict=True) if not p.prior)
    assert max(beliefs(model, []).values()) < 0.1


@pytest.mark.parametrize("profile", ["trained", "expert"])
@pytest.mark.parametrize(
    ("cues", "high", "low"),
    [
        (GPA, ["R(GPA,T0)", "HES(FIRE,T0)"], ["HES(EVACUATE,T0)"]),
        (PA_GPA, ["HES(FIRE,T0)"], ["R(GPA,T0)"]),
        (["L(GPA,T0)"], ["HSES"], ["R(GPA,T0)", "HES(FIRE,T0)"]),
        (["ST(SMK_STAI,T0)"], ["HSES", "HES(FIRE,T0)"], ["HES(EVACUATE,T0)"]),
        ([*GPA, *PAPA, "ST(SMK_STAI,T1)"], ["HES(EVACUATE,T1)", "HES(FIRE,T0)"], ["HES(FIRE,T1)"]),
        ([*GPA, *PA_PAPA, "ST(SMK_STAI,T1)"], ["HES(EVACUATE,T1)"], ["HES(FIRE,T1)"]),
        ([*GPA, "ST(SMK_VENT,T1)", "ST(SMK_MSHA,T1)"], ["HES(EVACUATE,T1)"], ["HES(FIRE,T1)"]),
        ([*GPA, *PA_GPA, "ST(SMK_VENT,T0)"], ["HES(FIRE,T0)"], ["HES(EVACUATE,T0)"]),
    ],
)
def test_plausible_cues_give_sensible_beliefs(profile, cues, high, low):
    belief = beliefs(AwarenessModel(profile=profile), cues)
    assert min(belief[query] for query in high) > 0.7
    assert max(belief[query] for query in low) < 0.25


@pytest.mark.parametrize("profile", ["paper-d1", "paper-d2", "trained", "expert"])
def test_projection_leaves_comprehension_unchanged(profile):
    plain, full = (AwarenessModel(profile=profile, projection=p) for p in (False, True))
    rows = np.random.default_rng(1).integers(0, 2, (200, len(plain.cues)), np.int8)
    assert full.beliefs(rows)[:, : len(plain.queries)] == pytest.approx(plain.beliefs(rows))


def test_a_blank_cue_is_averaged_at_its_base_rate():
    profile = parse_profile('extends = "trained"\n[rates]\nBST = 0.7')
    cues = map(AwarenessModel().vocabulary.parse, GPA)
    rows = np.array([[1, 1, 0], [1, 1, 1], [1, 1, UNOBSERVED]], np.int8)
    no, yes, blank = AwarenessModel(profile=profile, cues=cues).beliefs(rows)
    assert blank == pytest.approx(0.3 * no + 0.7 * yes)


def test_twenty_phases_form_a_chain():
    late = [cue.replace("T0", "T18").replace("T1)", "T19)") for cue in GPA + PAPA]
    model = AwarenessModel(phases=20, cues=map(AwarenessModel().vocabulary.parse, late))
    long, short = beliefs(model, late), beliefs(AwarenessModel(), GPA + PAPA)
    assert long["HES(EVACUATE,T19)"] == pytest.approx(short["HES(EVACUATE,T1)"], abs=1e-3)
    assert long["HES(FIRE,T3)"] < 0.1

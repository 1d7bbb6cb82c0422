from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from musterpoint.awareness import (
    AwarenessModel,
    Sheet,
    Validation,
    assess,
    explain,
    label,
    load_profile,
    packaged_rules,
    read_sheet,
    train,
    train_groups,
)
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.training import folds
from musterpoint.awareness.training.groups import group_paths
from musterpoint.awareness.training.intervals import auc_interval, mean_interval, share_interval
from musterpoint.awareness.training.metrics import auc
from musterpoint.common.errors import InputError, InputWarning, LimitError
from musterpoint.mln import UNOBSERVED
from musterpoint.mln.learning.rows import likelihood

NONE, ONCE = Validation("none"), Validation(repeats=1)
CUES = read_sheet(PARTICIPANTS).cues
TRAINED = load_profile()


def milder(**weights):
    halved = {name: weight / 2 for name, weight in TRAINED.weights.items()}
    return replace(TRAINED, weights=halved | weights)


def simulated(people, profile=None, cues=CUES, seed=0):
    model, rng = AwarenessModel(profile=profile or milder(), cues=cues), np.random.default_rng(seed)
    rows = (rng.random((people, len(model.cues))) < 0.6).astype(np.int8)
    cells = np.hstack([rows, model.evaluator.sample(rows, rng)]).T
    columns = dict(zip((*model.cues, *model.queries), cells, strict=True))
    return Sheet.of([f"P{n:05}" for n in range(people)], columns, model.vocabulary)


def flags(training, name):
    return {(flag.kind, flag.cause) for flag in training.verdict(name).flags}


@pytest.fixture(scope="module")
def large():
    return train(simulated(3000, milder(**{"5b(SMK_VENT)": -1.5, "8": 0})), validation=ONCE)


def test_known_weights_and_rates_are_recovered(large):
    truth = AwarenessModel(profile=milder(**{"5b(SMK_VENT)": -1.5, "8": 0}), cues=CUES).weights
    for verdict, weight in zip(large.verdicts, truth, strict=True):
        value, low, high = verdict.estimate
        assert abs(value - weight) < high - low
    assert large.verdict("2(GPA)").from_data > 0.99
    assert [large.profile.rates[label(cue)] for cue in CUES] == pytest.approx([0.6] * 17, abs=0.03)


def test_validation_shows_the_gain(large):
    overall = large.results[0]
    assert overall.gain_on_start.low > 0 < overall.gain_on_base_rate.low
    assert abs(overall.learned.calibration.value) < 0.01
    assert all(abs(b.estimate - b.observed.value) < 0.05 for b in overall.learned.bins)
    assert {result.base_rate.auc.value for result in large.results if result.base_rate.auc} == {0.5}
    assert overall.start.brier.value == pytest.approx(assess(large.sheet).scores()["all"].brier)


def test_verdicts(large):
    assert (large.verdict("2(GPA)").finding, large.verdict("8").finding) == ("helps", "unproven")
    assert flags(large, "5b(SMK_VENT)") == {("negative", "rule")}
    assert flags(large, "6") == flags(large, "7") == {("indistinguishable", "rule")}
    assert flags(large, "prior-R") == flags(large, "2(GPA)") == set()
    frame = large.sheet.frame()
    met = frame.filter(**dict.fromkeys(["L(GPA,T0)", "HITR(MESSHALL,T0)", "BST(GPA,T0)"], 1))
    verdict = large.verdict("2(GPA)")
    assert (verdict.applied, verdict.held) == (len(met), met["R(GPA,T0)"].sum())


def test_gaps_in_the_data_are_blamed_on_the_data():
    frame = simulated(300).frame().drop("HSES", "FPA(PA_GPA,T0)")
    twinned = (pl.col(f"ST(SMK_VENT,{t})").alias(f"ST(SMK_MSHA,{t})") for t in ("T0", "T1"))
    training = train(frame.with_columns(twinned), validation=NONE)
    assert flags(training, "3") == flags(training, "5a(PA_GPA)") == {("never exercised", "data")}
    assert "not recorded" in training.verdict("3").flags[0].reason
    assert "Nobody" in training.verdict("5a(PA_GPA)").flags[0].reason
    assert flags(training, "5b(SMK_MSHA)") == {("indistinguishable", "data")}
    assert training.verdict("3").estimate.value == pytest.approx(TRAINED.weights["3"])


def test_own_rules_with_a_new_cue(tmp_path):
    rules = tmp_path / "own.mln"
    added = "Told(agent, time)\n// [told]\n{}Told(a,t) => HES(a,FIRE,t)\n"
    rules.write_text(packaged_rules() + added.format("2 "))
    sheet = simulated(1500, milder().with_rules(rules), cues=None)
    idle = "// [idle]\nTold(a,t) ^ Gt(t,t) => HSES(a)\n"
    rules.write_text(packaged_rules() + added.format("") + idle)
    training = train(sheet.frame(), rules=rules, validation=NONE)
    assert training.verdict("told").estimate.value == pytest.approx(2, abs=0.4)
    assert flags(training, "idle") == {("never exercised", "rule")}
    training.profile.save(tmp_path / "own.toml")
    rules.unlink()
    frame = pl.DataFrame({"participant": ["A", "B"], "told(t0)": [1, 0]})
    told, untold = (assess(frame, tmp_path / "own.toml").of(n)["HES(FIRE,T0)"] for n in "AB")
    assert told > untold + 0.2


def test_seventeen_people_stay_near_the_start_with_wide_intervals():
    training = train(simulated(17, TRAINED))
    assert training.folds == 25
    for verdict in training.verdicts:
        assert verdict.estimate.low < verdict.start < verdict.estimate.high
        assert verdict.estimate.high - verdict.estimate.low > 2
    for result in training.results[1:]:
        assert result.learned.brier.high > 0.1


def test_a_blank_outcome_is_missing():
    sheet = simulated(60)
    unlabelled = replace(sheet, observed=sheet.observed.copy())
    unlabelled.observed[40:] = UNOBSERVED
    with_blanks, without = (train(s, validation=NONE) for s in (unlabelled, sheet.take(range(40))))
    assert with_blanks.people == 40
    assert with_blanks.profile.weights == pytest.approx(without.profile.weights)


def test_held_out_people_are_predicted_by_a_fit_to_the_others():
    sheet, plan = simulated(30), Validation("split")
    (held,) = plan.held_out(30)
    others = train(sheet.take(np.setdiff1d(range(30), held)), validation=NONE)
    expected = assess(sheet.take(held), others.profile).scores()["all"]
    overall = train(sheet, validation=plan).results[0]
    assert len(held) == 6
    found = (overall.outcomes, overall.learned.brier.value, overall.learned.log_loss.value)
    assert found == pytest.approx(expected, abs=1e-5)


def test_each_round_holds_everybody_out_once():
    held = Validation(folds=4, repeats=3).held_out(17)
    rounds = [np.concatenate(held[start : start + 4]).tolist() for start in (0, 4, 8)]
    assert [sorted(one) for one in rounds] == [list(range(17))] * 3
    assert rounds[0] != rounds[1]


def test_row_order_and_local_workers_change_nothing(monkeypatch):
    sheet = simulated(25)
    here = train(sheet, validation=ONCE)
    monkeypatch.setattr(folds, "_WORTH_WORKERS", 0)
    there = train(sheet.take(range(24, -1, -1)), validation=ONCE)
    assert (there.results, there.verdicts) == (here.results, here.verdicts)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    sheet = simulated(25)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:

        def lose_a_worker(done, total):
            if done == 1:
                cluster.workers[0].process.process.kill()

        there = train(sheet, scheduler=cluster.scheduler_address, progress=lose_a_worker)
    here = train(sheet)
    assert (there.results, there.verdicts) == (here.results, here.verdicts)


def test_outcomes_that_break_a_hard_rule_are_named():
    frame = pl.DataFrame({"id": list("ABC"), "L(GPA,T0)": [1, 0, 0], "R(GPA,T0)": [1, 1, 0]})
    with pytest.warns(InputWarning, match="outcomes of B break a hard rule"):
        training = train(frame)
    assert training.impossible == ("B",)
    assert np.isfinite(training.results[0].learned.log_loss).all()


def test_hard_rules_that_some_cues_would_break(tmp_path):
    rules = tmp_path / "hard.mln"
    rules.write_text(packaged_rules() + "L(a,GPA,t) => HSES(a).\nL(a,PAPA,t) => !HSES(a).\n")
    profile = TRAINED.with_rules(rules)
    frame = pl.DataFrame({"id": list("AB"), "L(GPA,T0)": [1, 0], "L(PAPA,T1)": [0, 1]})
    frame = frame.with_columns(HSES=pl.Series([1, 0]))
    assert flags(train(frame, profile), "2(GPA)") == {("never exercised", "data")}
    assert explain(frame, "B", profile=profile).belief("HSES").probability == 0
    for job in (train, assess):
        with pytest.raises(InputError, match="participant B: the hard rules cannot all hold"):
            job(frame.with_columns(pl.lit(1).alias("L(GPA,T0)")), profile)


def test_a_rule_about_a_phase_that_never_came_is_left_out(tmp_path):
    rules = tmp_path / "late.mln"
    rules.write_text(packaged_rules() + "3 L(a,GPA,T4) => HSES(a)\n")
    late = assess(PARTICIPANTS, TRAINED.with_rules(rules))
    assert late.probabilities == pytest.approx(assess(PARTICIPANTS).probabilities)
    for atom, message in (("L(a,GPA,Noon)", "phases are T0"), ("L(Kim,GPA,t)", "for anybody")):
        rules.write_text(packaged_rules() + f"{atom} => HSES(a)\n")
        with pytest.raises(InputError, match=message):
            train(PARTICIPANTS, rules=rules)


def test_groups_are_fitted_apart():
    frame = (
        simulated(40).frame().with_columns(Shift=pl.Series(["Day", "day ", "night", "night"] * 10))
    )
    groups = train_groups(frame, "shift", validation=NONE)
    assert list(groups) == ["Day", "night"]
    alone = train(frame.filter(Shift="night"), validation=NONE)
    assert groups["night"].profile.weights == alone.profile.weights != groups["Day"].profile.weights
    with pytest.raises(InputError, match="did you mean Shift"):
        train_groups(frame, "shfit")
    paths = group_paths("out/crew.toml", ["../a", "A", "*"])
    assert [p.as_posix() for p in paths.values()] == [
        f"out/crew-{n}.toml" for n in ("a", "A_", "group")
    ]


def test_refusals():
    sheet = simulated(5)
    with pytest.raises(InputError, match="needs outcomes"):
        train(sheet.frame().drop(map(label, sheet.outcomes)))
    with pytest.raises(InputError, match="deviation"):
        train(sheet, deviation=float("nan"))
    with pytest.raises(InputError, match="at least 2 folds"):
        Validation(folds=1)
    with pytest.raises(LimitError):
        Validation(repeats=10**9).held_out(17)


def test_auc_counts_pairs_within_folds():
    rng = np.random.default_rng(0)
    p, happened, fold = rng.integers(0, 6, 80) / 5, rng.random(80) < 0.4, rng.integers(0, 3, 80)
    pairs = [
        (np.sign(p[i] - p[j]) + 1) / 2
        for i in np.flatnonzero(happened)
        for j in np.flatnonzero(~happened)
        if fold[i] == fold[j]
    ]
    assert auc(p, happened, fold) == pytest.approx(np.mean(pairs))


def test_intervals_against_known_values():
    from scipy import stats

    values = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values, np.ones(9))[1:] == pytest.approx(expected)
    wilson = stats.binomtest(3, 17).proportion_ci(method="wilson")
    assert share_interval(3, 17)[1:] == pytest.approx(wilson)
    assert auc_interval(1, 12, 5).low < 0.8 < 0.99 < auc_interval(1, 1200, 500).low


def blanked(sheet, share):
    blank = np.random.default_rng(1).random(sheet.values.shape) < share
    return replace(sheet, values=np.where(blank, np.int8(UNOBSERVED), sheet.values))


def test_a_fold_is_what_training_without_its_people_would_give(monkeypatch):
    sheet, found, run = blanked(simulated(15), 0.3), [], folds._fold
    monkeypatch.setattr(folds, "_fold", lambda *given: found.append(run(*given)) or found[-1])
    train(sheet, validation=Validation("split"))
    (fold,) = found
    others = train(sheet.take(np.setdiff1d(range(15), fold.rows)), validation=NONE)
    expected = assess(sheet.take(fold.rows), others.profile).probabilities
    assert fold.estimates == pytest.approx(expected, abs=1e-4)


def test_thinning_the_blanks_keeps_the_weights_and_nearly_all_else(monkeypatch):
    sheet = blanked(simulated(150), 0.6)
    thinned = train(sheet, validation=Validation("split"))
    monkeypatch.setattr(likelihood, "_QUICK_CELLS", np.inf)
    whole = train(sheet, validation=Validation("split"))
    assert thinned.verdicts != whole.verdicts
    for rough, exact in zip(thinned.verdicts, whole.verdicts, strict=True):
        assert rough.estimate.value == pytest.approx(exact.estimate.value, abs=1e-3)
        assert rough.estimate.high == pytest.approx(exact.estimate.high, abs=0.2)
        assert rough.extra_loss.value == pytest.approx(exact.extra_loss.value, abs=0.01)
    losses = [one.results[0].learned.log_loss.value for one in (thinned, whole)]
    assert losses[0] == pytest.approx(losses[1], abs=0.005)

"""Models compiled in stages, against the same models compiled whole and spelt out in full."""

import itertools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln import UNOBSERVED, Atom, Evidence, Prior, compile_model, parse_model
from musterpoint.mln.batch import completions, staged
from musterpoint.mln.batch.variations import Changes
from musterpoint.mln.learning.rows import likelihood as likelihoods

STEPS = ["T0", "T1", "T2", "T3"]
RULES = """
time = {T0, T1, T2, T3}
A(time)
B(time)
C(time)
P(time)
Q(time)
Next(time, time)
Always
4 A(t) => P(t)
3 B(t) ^ C(t) => Q(t)
2 C(t) => Q(t)
2 P(t) => !Q(t)
-2 P(t)
-2 Q(t)
1 P(s) ^ Next(s,t) ^ Q(t) => !P(t)
"""
SHAPES = {
    "plain": "",
    "strong link": "4 P(s) ^ Next(s,t) => P(t)",
    "hard link": "Q(s) ^ Next(s,t) => Q(t).",
    "hard switch": "!A(t) => !P(t).",
    "hard switch and link": "!A(t) => !P(t).\nP(s) ^ Next(s,t) => P(t) v Q(t).",
    "timeless": "0.8 Always => Q(t)",
    "long link": "1 P(r) ^ Next(r,s) ^ Next(s,t) => Q(t)",
    "switched link": "1.5 A(t) ^ P(s) ^ Next(s,t) => P(t)",
    "early cue": "1.5 A(T0) => Q(T1)",
}
shapes = pytest.mark.parametrize("shape", SHAPES)


class Sequence:
    def __init__(self, shape, rows=30, blank=0.35, seed=0):
        model = parse_model(RULES + SHAPES[shape])
        facts = Evidence.of({Atom("Next", pair): True for pair in itertools.pairwise(STEPS)})
        inputs = [Atom(name, (step,)) for step in STEPS for name in "ABC"]
        outputs = [Atom(name, (step,)) for step in STEPS for name in "PQ"]
        self.staged, self.whole = (
            compile_model(model, facts, inputs=inputs, outputs=outputs, stages=stages)
            for stages in (np.arange(8) // 2, None)
        )
        self.weights = self.whole.weights
        self.random = random = np.random.default_rng(seed)
        self.rows = random.integers(2, size=(rows, 12)).astype(np.int8)
        self.labels = self.whole.bind().sample(self.rows, random).astype(np.int8)
        self.rows[random.random(self.rows.shape) < blank] = UNOBSERVED
        self.labels[random.random(self.labels.shape) < 0.2] = UNOBSERVED

    def objectives(self, monkeypatch):
        """The likelihood as a chain, and spelt out."""
        monkeypatch.setattr(likelihoods, "_QUICK_CELLS", np.inf)
        exact = self.whole.likelihood(self.rows, self.labels)
        monkeypatch.setattr(likelihoods, "_QUICK_CELLS", 0)
        monkeypatch.setattr(likelihoods, "_AFFORDABLE_CELLS", 0)
        return self.staged.likelihood(self.rows, self.labels), exact


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    # On a busy machine, threads make these many small products far slower.
    with threadpool_limits(1):
        yield


@pytest.fixture
def drawing(monkeypatch):
    """Treat even these few blanks as too many to spell out together."""
    monkeypatch.setattr(staged, "most_spelt_out", lambda piece: 2)


@shapes
def test_few_blanks_are_exact(shape):
    model = Sequence(shape)
    found = model.staged.bind().marginals(model.rows)
    np.testing.assert_allclose(
        found.value, model.whole.bind().marginals(model.rows).value, 0, 1e-12
    )
    assert not found.error.any()


@shapes
def test_many_blanks_are_as_close_as_their_errors_say(shape, drawing):
    model = Sequence(shape, rows=200)
    value, error = model.staged.bind().marginals(model.rows)
    gaps = np.abs(value - model.whole.bind().marginals(model.rows).value)
    assert error.any() and gaps.max() < 0.04 and gaps.mean() < 0.003
    assert (gaps < 2.4 * error + 0.002).mean() > 0.95


def test_weights_too_large_for_a_chain_are_still_exact():
    model = Sequence("strong link")
    found, expected = (
        one.bind(model.weights * 300).marginals(model.rows).value
        for one in (model.staged, model.whole)
    )
    np.testing.assert_allclose(found, expected, 0, 1e-12)


@shapes
@pytest.mark.parametrize("inputs", [[3, 4, 5], [0, 7]], ids=["one stage", "two stages"])
def test_varied_rows_are_as_if_solved_afresh(shape, inputs):
    model = Sequence(shape)
    who, outputs = model.random.integers(30, size=80), np.array([3, 2])
    cells = model.random.choice([0, 1, UNOBSERVED], (80, len(inputs))).astype(np.int8)
    rows = model.rows[who]
    rows[:, inputs] = cells
    found = (
        model.staged.bind()
        .variations(model.rows)
        .marginals(Changes(who, np.array(inputs), cells), outputs)
    )
    np.testing.assert_allclose(
        found, model.whole.bind().marginals(rows).value[:, outputs], 0, 1e-12
    )


@shapes
def test_a_variation_that_changes_nothing_gives_the_sampled_marginals(shape, drawing):
    model, inputs, outputs = Sequence(shape), np.array([6, 7, 8]), np.array([4, 5])
    bound = model.staged.bind()
    found = bound.variations(model.rows).marginals(
        Changes(np.arange(30), inputs, model.rows[:, inputs]), outputs
    )
    np.testing.assert_allclose(found, bound.marginals(model.rows).value[:, outputs], 0, 1e-12)


@shapes
def test_the_likelihood_is_exact_with_blanks_in_one_stage(shape, monkeypatch):
    model = Sequence(shape, blank=0)
    model.rows[::2, 9:] = UNOBSERVED
    model.labels[:6] = model.random.integers(2, size=(6, 8))
    chained, exact = model.objectives(monkeypatch)
    assert (chained.impossible == exact.impossible).all()
    elsewhere, counts = model.weights + 0.5, np.arange(30) % 3
    ours, theirs = (one.quick(model.weights) for one in (chained, exact))
    np.testing.assert_allclose(*(o.log_likelihoods(elsewhere) for o in (ours, theirs)), 0, 1e-9)
    rates = np.linspace(0.1, 0.9, 12)
    ours, theirs = (one.at_rates(rates).slope(elsewhere, counts) for one in (ours, theirs))
    np.testing.assert_allclose(ours.gradient, theirs.gradient, 0, 1e-9)
    np.testing.assert_allclose(ours.curvature(), theirs.curvature(), 0, 1e-6)


@shapes
def test_the_anchored_gradient_is_that_of_the_anchored_value(shape, monkeypatch):
    model = Sequence(shape)
    objective = model.objectives(monkeypatch)[0].quick(model.weights)
    steps = 1e-5 * np.eye(len(model.weights))
    rises = [
        objective.slope(model.weights + step).value - objective.slope(model.weights - step).value
        for step in steps
    ]
    np.testing.assert_allclose(objective.slope(model.weights).gradient * 2e-5, rises, 0, 1e-9)


@shapes
def test_anchors_move_no_weight_by_much_of_its_error(shape, monkeypatch):
    model = Sequence(shape, rows=300)
    prior = Prior(np.zeros(len(model.weights)), 3.0)
    ours, exact = (one.fit(prior) for one in model.objectives(monkeypatch))
    assert ours.converged
    assert (np.abs(ours.weights - exact.weights) < 0.2 * exact.errors).all()
    np.testing.assert_allclose(ours.errors, exact.errors, 0.15)


def test_a_stage_with_too_many_blanks_to_weigh_fairly_is_refused(monkeypatch):
    model = Sequence("plain", blank=1)
    monkeypatch.setattr(completions, "_MOST_SPELT_OUT_IF_TINY", 1)
    monkeypatch.setattr(limits, "BLANK_NOISE", 0.001)
    monkeypatch.setattr(limits, "BLANK_NOISE_SCALE", 0)
    with pytest.raises(LimitError, match="without bias"):
        model.objectives(monkeypatch)[0].fit(Prior(model.weights, 1.0))


@pytest.mark.parametrize("scale", [20, 200])
def test_heavy_weights_give_the_exact_likelihood(scale, monkeypatch):
    model = Sequence("strong link", blank=0)
    weights = scale * model.weights
    found = (one.quick(weights).log_likelihoods(weights) for one in model.objectives(monkeypatch))
    np.testing.assert_allclose(*found, 0, 1e-8)


def test_refits_settle_on_few_rows_under_a_hard_link(monkeypatch):
    model = Sequence("hard link", rows=20, blank=0.5)
    chained, exact = model.objectives(monkeypatch)
    whole = exact.fit(Prior(model.weights, 2.0))
    for left_out in range(3):
        kept = np.arange(len(model.weights)) != left_out
        prior = Prior(model.weights * kept, 2.0 * kept)
        ours, best = chained.quick(whole.weights).refit(prior, whole), exact.fit(prior)
        assert ours.converged and (np.abs(ours.weights - best.weights) <= best.errors).all()


def test_a_rare_completion_that_only_the_next_stage_needs_is_kept(monkeypatch):
    monkeypatch.setattr(likelihoods, "_QUICK_CELLS", 0)
    cues, outputs = [f"C{n}" for n in range(8)], ["P", "Q", "R", "S", "T"]
    rules = [f"1 {cue} => P" for cue in cues[1:]] + ["!C0 => !P.", "Q => P.", "1 Q v R v S v T"]
    compiled = compile_model(
        parse_model("\n".join([*cues, *outputs, *rules])),
        inputs=list(map(Atom, cues)),
        outputs=list(map(Atom, outputs)),
        stages=[0, 1, 1, 1, 1],
    )
    labels = [[UNOBSERVED, 1, 0, 0, 0]]
    found = compiled.likelihood([[UNOBSERVED] * 8], labels, rates=[1e-4] + [0.5] * 7)
    assert not found.impossible.any()

"""The compiled batch interface against enumeration of every world."""

import itertools
from functools import reduce

import numpy as np
import pytest

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln import UNKNOWN, UNOBSERVED, Atom, Prior, compile_model, parse_model
from musterpoint.mln.batch import completions, pieces
from musterpoint.mln.batch.variations import Changes
from musterpoint.mln.learning.rows import moments

INPUTS, OUTPUTS = 5, 4


@pytest.fixture(params=["listed", "tree"])
def solver(request, monkeypatch):
    if request.param == "tree":
        monkeypatch.setattr(pieces, "FEW_STATES", 0)
        monkeypatch.setattr(pieces, "MOST_LISTED_STATES", 0)
        monkeypatch.setattr(moments, "FEW_STATES", 0)


class Example:
    """Random clauses over inputs I0.. and outputs O0..; the last is hard and can always hold."""

    def __init__(self, seed, scale=1.5):
        random = self.random = np.random.default_rng(seed)
        names = [f"I{n}" for n in range(INPUTS)] + [f"O{n}" for n in range(OUTPUTS)]
        self.clauses = []
        for _ in range(9):
            atoms = [*random.choice(INPUTS, random.integers(3), replace=False)]
            atoms += [*INPUTS + random.choice(OUTPUTS, random.integers(1, 3), replace=False)]
            self.clauses.append([(atom, random.random() < 0.4) for atom in atoms])
        self.weights = random.normal(0, scale, 8)
        texts = [" v ".join("!" * (not s) + names[a] for a, s in c) for c in self.clauses]
        rules = [f"{weight} {text}" for weight, text in zip(self.weights, texts, strict=False)]
        atoms = [Atom(name) for name in names]
        model = parse_model("\n".join([*names, *rules, texts[-1] + "."]))
        self.compiled = compile_model(model, inputs=atoms[:INPUTS], outputs=atoms[INPUTS:])
        self.rates = random.random(INPUTS)
        self.worlds = np.array(list(itertools.product([0, 1], repeat=len(names))))
        self.true = np.array(
            [np.any([self.worlds[:, a] == s for a, s in c], axis=0) for c in self.clauses]
        ).T

    def distribution(self, row, weights):
        total = np.zeros(len(self.worlds))
        blank = np.flatnonzero(row == UNOBSERVED)
        for values in itertools.product([0, 1], repeat=len(blank)):
            filled = row.copy()
            filled[blank] = values
            fits = ((self.worlds[:, :INPUTS] == filled) | (filled == UNKNOWN)).all(axis=1)
            scores = np.where(fits & self.true[:, -1], self.true[:, :-1] @ weights, -np.inf)
            chances = np.exp(scores - scores.max())
            share = np.where(values, self.rates[blank], 1 - self.rates[blank]).prod()
            total += share * chances / chances.sum()
        return total

    def objective(self, *examples):
        return self.compiled.likelihood(*examples).close(self.weights)

    def rows(self, count, codes=4):
        return self.random.integers(codes, size=(count, INPUTS)).astype(np.int8)


@pytest.mark.parametrize("seed", range(12))
def test_marginals_match_enumeration(seed, solver):
    example = Example(seed, scale=1e4 if seed % 4 == 0 else 1.5)
    rows = np.vstack([example.rows(25), example.rows(10, codes=2)])
    bound = example.compiled.bind(rates=example.rates)
    expected = [
        example.distribution(row, example.weights) @ example.worlds[:, INPUTS:] for row in rows
    ]
    estimate = bound.marginals(rows)
    np.testing.assert_allclose(estimate.value, expected, atol=1e-9)
    np.testing.assert_allclose([bound.one(row) for row in rows], expected, atol=1e-9)
    np.testing.assert_allclose(
        bound.marginals(np.tile(rows, (900, 1))).value[-35:], expected, atol=1e-9
    )
    assert not estimate.error.any()


@pytest.mark.parametrize("seed", range(3))
def test_samples_and_counts_follow_the_distribution(seed, solver):
    example = Example(seed)
    bound = example.compiled.bind(rates=example.rates)
    row = example.rows(1)[0]
    chances = example.distribution(row, example.weights)
    drawn = bound.sample(np.tile(row, (40_000, 1)), np.random.default_rng(1))
    shares = np.bincount(drawn @ [8, 4, 2, 1], minlength=16) / len(drawn)
    np.testing.assert_allclose(shares, chances.reshape(-1, 16).sum(axis=0), atol=0.012)
    unknown = np.full(INPUTS, UNKNOWN, np.int8)
    expected = example.distribution(unknown, example.weights) @ example.true[:, :-1]
    np.testing.assert_allclose(bound.expected_counts([unknown])[0], expected, atol=1e-9)


def test_many_unobserved_inputs_are_sampled_with_an_error(monkeypatch):
    names = [f"C{n}" for n in range(16)]
    model = parse_model(f"t = {{{','.join(names)}}}\nCue(t)\nOut\n0.3 Cue(+x) => Out\n-2 Out")
    compiled = compile_model(
        model, inputs=[Atom("Cue", (n,)) for n in names], outputs=[Atom("Out")]
    )
    rows = np.array([[UNOBSERVED] * 16, [1] * 16, [UNOBSERVED] * 15 + [0]])
    sampled = compiled.bind().marginals(rows)
    assert compiled.bind().marginals(rows[:1]).value[0] == pytest.approx(
        sampled.value[0], abs=1e-12
    )
    monkeypatch.setattr(completions, "_MOST_SPELT_OUT_IF_TINY", 1 << 16)
    exact = compiled.bind().marginals(rows)
    assert 0 < sampled.error[0, 0] < 0.005 and sampled.error[1, 0] == 0
    np.testing.assert_allclose(sampled.value, exact.value, atol=0.005)


def test_inputs_that_act_alike_are_counted_exactly_however_many():
    names = [Atom(name, (f"C{n}",)) for name in ("Cue", "Sign") for n in range(40)]
    model = parse_model("Cue(t)\nSign(t)\nOut\n0.3 Cue(x) => Out\n-0.2 Sign(x) => Out\n-2 Out")
    random = np.random.default_rng(0)
    rates, rows = random.random(80), random.choice([0, 1, UNOBSERVED], (20, 80))
    found = (
        compile_model(model, inputs=names, outputs=[Atom("Out")]).bind(rates=rates).marginals(rows)
    )
    counts = np.arange(41)
    given = 1 / (1 + np.exp(2 - 0.3 * counts[:, None] + 0.2 * counts))
    for chances, value in zip(np.where(rows > 1, rates, rows), found.value, strict=True):
        cues, signs = (
            reduce(np.convolve, [[1 - p, p] for p in own]) for own in np.split(chances, 2)
        )
        assert value == pytest.approx(cues @ given @ signs, abs=1e-12)
    assert not found.error.any()


@pytest.mark.parametrize("seed", range(6))
def test_likelihood_and_its_derivatives(seed, solver):
    example = Example(seed)
    rows = example.rows(20, codes=3)
    labels = example.compiled.bind().sample(rows, example.random).astype(np.int8)
    labels[example.random.random(labels.shape) < 0.3] = UNOBSERVED
    outputs = example.worlds[:, INPUTS:]
    expected = [
        np.log(
            example.distribution(row, example.weights)[((outputs == y) | (y > 1)).all(axis=1)].sum()
        )
        for row, y in zip(rows, labels, strict=True)
    ]
    likelihood = example.objective(rows, labels)
    np.testing.assert_allclose(likelihood.log_likelihoods(example.weights), expected, atol=1e-9)

    rows[example.random.random(rows.shape) < 0.3] = UNOBSERVED
    likelihood = example.objective(rows, labels, example.rates)
    counts = example.random.integers(3, size=20)
    slope = likelihood.slope(example.weights, counts)
    for n, step in enumerate(1e-5 * np.eye(8)):
        up, down = (likelihood.slope(example.weights + s, counts) for s in (step, -step))
        assert slope.gradient[n] == pytest.approx((up.value - down.value) / 2e-5, abs=1e-6)
        np.testing.assert_allclose(
            slope.curvature()[n], (down.gradient - up.gradient) / 2e-5, atol=1e-6
        )


def test_fit_recovers_weights_and_honours_pins():
    example = Example(3, scale=1)
    rows = example.rows(40_000, codes=2)
    labels = example.compiled.bind().sample(rows, example.random)
    likelihood = example.compiled.likelihood(rows, labels)
    fit = likelihood.fit(Prior(np.zeros(8), np.full(8, 3.0)))
    # Four of these random clauses repeat others or follow from the hard one.
    assert fit.converged and (fit.errors < 0.03).sum() == 4
    assert (np.abs(fit.weights - example.weights) < 4 * fit.errors).all()
    pinned = likelihood.fit(Prior(np.full(8, 0.25), np.array([0] + [3.0] * 7)))
    assert (pinned.weights[0], pinned.errors[0]) == (0.25, 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_refit_reaches_the_same_optimum_as_a_fit(seed, solver):
    example = Example(seed)
    rows = example.rows(300, codes=2)
    labels = example.compiled.bind().sample(rows, example.random)
    likelihood = example.objective(rows, labels)
    whole = likelihood.fit(Prior(np.zeros(8), np.full(8, 2.0)), np.zeros(8))
    prior, counts = Prior(np.zeros(8), np.array([0] + [2.0] * 7)), np.arange(300) % 3
    refit = likelihood.refit(prior, whole, counts=counts)
    assert refit.converged and refit.weights[0] == 0
    gradient = likelihood.slope(refit.weights, counts).gradient - refit.weights / 4
    np.testing.assert_allclose(gradient[1:], 0, atol=1e-3)


def test_large_jobs_are_refused(monkeypatch):
    example = Example(1)
    rows = np.array([[UNOBSERVED] * INPUTS, [0] * INPUTS], np.int8)
    labels = example.compiled.bind().sample(rows, example.random)
    monkeypatch.setattr(limits, "LIKELIHOOD_BYTES", 1000)
    with pytest.raises(LimitError, match="unobserved inputs"):
        example.compiled.likelihood(rows, labels)


def small():
    model = parse_model("A\nB\nQ\n1 A => Q\nB => !Q.\nA ^ B => Q.")
    return compile_model(model, inputs=[Atom("A"), Atom("B")], outputs=[Atom("Q")])


def test_a_row_that_no_state_fits_names_rules_and_inputs():
    for rows in ([[0, 0], [1, 1]], [[0, 3], [1, 1]]):
        with pytest.raises(InputError, match=r"row 2: .*B => !Q \(model:5:1\).*given A, B"):
            small().bind().marginals(rows)
    assert small().bind().marginals([[1, UNOBSERVED]]).value[0, 0] == pytest.approx(
        0.731059, abs=1e-6
    )


def test_a_change_that_no_state_fits_gives_nan():
    changes = Changes(np.array([0, 1]), np.array([1]), np.ones((2, 1), np.int8))
    found = small().bind().variations([[1, 0], [0, 0]]).marginals(changes, np.array([0]))
    np.testing.assert_equal(found, [[np.nan], [0]])


def test_tally_and_impossible_labels():
    rows, labels = [[1, 0], [1, 0], [1, 0], [0, 1], [3, 0]], [[1], [0], [3], [1], [1]]
    assert [part.tolist() for part in small().tally(rows, labels)] == [[2], [1]]
    likelihood = small().likelihood(rows, labels)
    assert likelihood.impossible.tolist() == [False, False, False, True, False]
    assert small().likelihood([[0, 1]], [[1]]).fit(Prior(np.ones(1), np.ones(1))).weights == 1


@pytest.mark.parametrize("rows", [[[0]], [[0, 4]], [[0.5, 1]], [0, 1]])
def test_bad_rows_are_refused(rows):
    with pytest.raises(InputError, match="rows"):
        small().bind().marginals(rows)


@pytest.mark.parametrize("seed", range(4))
def test_unlisted_sums_give_the_same_slope(seed, monkeypatch):
    example = Example(seed)
    rows = example.rows(40)
    labels = example.compiled.bind().sample(rows, example.random).astype(np.int8)
    labels[example.random.random(labels.shape) < 0.3] = UNOBSERVED
    listed = example.objective(rows, labels).slope(example.weights)
    monkeypatch.setattr(moments, "_FEW_CELLS", 0)
    solved = example.objective(rows, labels).slope(example.weights)
    np.testing.assert_allclose(solved.gradient, listed.gradient, atol=1e-9)
    np.testing.assert_allclose(solved.curvature(), listed.curvature(), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_reweighting_to_other_rates_matches_starting_afresh(seed):
    example = Example(seed)
    rows = example.rows(40)
    labels = example.compiled.bind().sample(rows, example.random)
    moved = example.objective(rows, labels).at_rates(example.rates)
    fresh = example.objective(rows, labels, example.rates)
    gradients = (one.slope(example.weights).gradient for one in (moved, fresh))
    np.testing.assert_allclose(*gradients, atol=1e-9)


def test_one_row_is_right_where_only_some_pieces_can_be_listed():
    names = [f"Q{n}" for n in range(14)]
    rules = [f"0.7 A ^ {a} => {b}" for a, b in itertools.pairwise(names)]
    model = parse_model("\n".join(["A", "B", "R", *names, *rules, "B => Q3.", "2 !B => R"]))
    outputs = [Atom(name) for name in (*names, "R")]
    bound = compile_model(model, inputs=[Atom("A"), Atom("B")], outputs=outputs).bind()
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [UNOBSERVED] * 2], np.int8)
    expected = bound.marginals(rows).value[:4]
    np.testing.assert_allclose([bound.one(row) for row in rows[:4]], expected, atol=1e-12)
    np.testing.assert_allclose(bound.marginals(rows[:4]).value, expected, atol=1e-12)


def compiled(text, inputs, outputs):
    model = parse_model("\n".join([*inputs, *outputs, text]))
    return compile_model(model, inputs=list(map(Atom, inputs)), outputs=list(map(Atom, outputs)))


@pytest.mark.parametrize("rules", ["A => B.", "A => P.\n!B => !P."])
def test_a_value_that_hard_rules_force_holds_in_every_piece(rules):
    model = compiled(f"{rules}\n4 B => Q\n-2 Q", "AB", "PQ")
    bound = model.bind(rates=0)
    blank, filled = bound.marginals([[1, UNOBSERVED], [1, 1]]).value
    assert blank == pytest.approx(filled) and filled[1] > 0.8
    assert bound.possible([[1, 0], [1, UNOBSERVED], [UNKNOWN, 0]]).tolist() == [False, True, True]
    for solve in (
        bound.one,
        lambda row: bound.marginals([row]),
        lambda r: model.likelihood([r], [[1, 1]]),
    ):
        with pytest.raises(InputError, match=r"cannot all hold.*given A, !B"):
            solve(np.array([1, 0], np.int8))


def test_one_fitting_completion_among_very_many_is_found():
    names = [f"A{n}" for n in range(20)]
    bound = compiled(
        "\n".join(["B => !P.", *(f"{a} => P." for a in names)]), [*names, "B"], "P"
    ).bind()
    assert bound.marginals([[UNOBSERVED] * 20 + [1]]).value == 0


def test_an_unknown_input_can_be_changed_and_an_output_asked_twice():
    bound = compiled("4 A => P", "A", "P").bind()
    changes = Changes(np.array([0]), np.array([0]), np.ones((1, 1), np.int8))
    for before in (UNKNOWN, 0):
        found = bound.variations([[before]]).marginals(changes, np.array([0, 0]))
        np.testing.assert_allclose(found, bound.marginals([[1]]).value[:, [0, 0]])

"""The path of least delay, against the general one, on pieces too large to list."""

import itertools
import random

import numpy as np
import pytest

from musterpoint.mln import Atom, compile_model, parse_model
from musterpoint.mln.batch import flat

INPUTS = [Atom(f"I{n}") for n in range(5)]


def ring(seed, scale):
    """Sixteen atoms and a three-valued block, with chords, gates and some hard rules."""
    dice = random.Random(seed)
    atoms = [*(f"Q{n}" for n in range(16)), "Hue(Red)", "Hue(Blue)"]
    lines = ["hue = {Red, Green, Blue}", "Hue(hue!)", *atoms[:16], *(a.predicate for a in INPUTS)]
    scopes = [*itertools.pairwise([*atoms, atoms[0]]), *(dice.sample(atoms, 3) for _ in range(8))]
    for scope in scopes:
        gate = [atom.predicate for atom in dice.sample(INPUTS, dice.randrange(3))]
        clause = " v ".join(dice.choice(["", "!"]) + atom for atom in (*gate, *scope))
        lines.append(f"{dice.gauss(0, scale):.3f} {clause}")
    lines += ["I0 => Q1.", "Q2 => Q9.", "Free", "1 I1 => Free"]
    outputs = [*(Atom(name) for name in (*atoms[:16], "Free")), Atom("Hue", ("Red",))]
    return compile_model(parse_model("\n".join(lines)), inputs=INPUTS, outputs=outputs).bind()


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 3), (2, 30), (3, 3000)])
def test_one_row_agrees_with_the_general_path(seed, scale, monkeypatch):
    rows = np.array(list(itertools.product([0, 1], repeat=len(INPUTS))), np.int8)
    evaluator = ring(seed, scale)
    if scale < 100:
        monkeypatch.setattr(evaluator, "marginals", lambda _: pytest.fail("it fell back"))
    quick = [evaluator.one(row) for row in rows]
    assert len(evaluator._flat(bytes(len(INPUTS)))._others[0]._cliques) > 1
    monkeypatch.setattr(flat.Flat, "of", lambda *_: None)
    np.testing.assert_allclose(quick, ring(seed, scale).marginals(rows).value, atol=1e-9)

"""Input past a limit is refused, and input within it works."""

import math

import pytest

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from tests.mln.grounded import HEAD, LIKELY


@pytest.mark.parametrize(
    "lines, message",
    [
        ("1 " + "(" * 5000 + "P(x)" + ")" * 5000, "nested"),
        ("1 " + "!" * 5000 + "P(x)", "nested"),
        ("1 " + " => ".join(["P(x)"] * 5000), "nested"),
        ("1 N(" + " + ".join(["x"] * 5000) + ")", "nested"),
        ("1 " + " <=> ".join(["P(x)"] * 60), "m.mln:7:1.*normal form"),
        ("n = {1,...,50}\n1 EXIST y N(y) ^ Col(A,y)", "m.mln:8:1.*normal form"),
        ("1 " + " v ".join(["*P(x)"] * 40), "formulas"),
        (f"n = {{1,...,{10**12}}}", "ranges hold"),
        ("n = {1,...,3000}\nF(n,n)\n1 F(x,y) ^ F(y,z) => F(x,z)", "m.mln:9:1.*budget"),
        ("n = {1,...,3000}\n1 x < y ^ y < z ^ z + x < w + y => N(w)", "m.mln:8:1.*to try"),
        ("1e400 P(x)", "weights stop"),
        ("1 P(x) => Q(x)\n1e20 P(x) ^ Q(x)", "m.mln:8:1.*lose their precision"),
        ("1 " + " v ".join(f"P(x{n})" for n in range(1001)), "at most 1,000 variables"),
        ("1 " + " v ".join(f"P(x{n})" for n in range(200)), "budget"),
    ],
    ids=lambda value: value[:20],
)
def test_oversized_input_is_refused(lines, message, ask):
    with pytest.raises(LimitError, match=message):
        ask(HEAD + lines, "", "P")


def test_ranges_and_queries_are_limited_in_all(ask, monkeypatch):
    monkeypatch.setattr(limits, "RANGE_SIZE", 10)
    monkeypatch.setattr(limits, "UNKNOWN_ATOMS", 6)
    with pytest.raises(LimitError, match=r"m\.mln:8:.*ranges hold"):
        ask(HEAD + "u = {1,...,7}\nw = {1,...,7}", "", "P")
    with pytest.raises(LimitError, match="the query has 7 unknown atoms"):
        ask(HEAD, "", "P,Q,N")


def test_queried_atoms_count_towards_the_memory_budget(ask):
    with pytest.raises(LimitError, match=r"the query has too many.*budget is 1 MB"):
        ask("t = {1,...,100}\nF(t,t)", "", "F", memory=2**20)


def test_nesting_within_the_limit_works(ask):
    depth = limits.FORMULA_DEPTH // 2 - 2
    assert ask(HEAD + "1 " + "!(" * depth + "P(x)" + ")" * depth, "", "P")["P(A)"] == LIKELY


def test_sparse_evidence_over_huge_domains_is_cheap(ask):
    model = "t = {1,...,200000}\nF(t,t)\nP(t)\n1 F(x,y) ^ F(y,z) => P(z)\n"
    model += "1e-5 F(7,y) v P(7)\n1e-5 F(x,y) v !P(x)"
    found = ask(model, "F(1,2)\nF(2,3)\nF(2,4)", "P(3),P(7)")
    assert found == pytest.approx({"P(3)": 1 / (1 + math.e), "P(7)": 0.5})

"""Warnings about evidence, and errors about hard rules that cannot hold."""

import warnings

import pytest

from musterpoint.common.errors import InputError, InputWarning
from musterpoint.mln import hard
from tests.mln.grounded import HEAD, network_of


def test_contradictions_and_broken_hard_rules_are_named(ask):
    with pytest.warns(InputWarning, match=r"!Q\(A\) \(e.db:3\) contradicts Q\(A\) \(e.db:1\)"):
        ask(HEAD, "Q(A)\nQ(B)\n!Q(A)", "P")
    with pytest.warns(InputWarning, match=r"m.mln:7:1.*!N\(1\) \(not listed.*Q\(A\) \(e.db:1\)"):
        ask(HEAD + "Q(x) => N(1).", "Q(A)\nN(2)", "P")
    with pytest.warns(InputWarning, match="none in 1 .*taken as unknown"):
        found = ask(HEAD + "Col(x,1) <=> P(x).", "Col(A,1)", "P")
    assert found == pytest.approx({"P(A)": 1, "P(B)": 1 / 3})


def test_an_empty_result_and_misspelt_constants_are_warned_of(ask):
    with pytest.warns(InputWarning, match="empty, because the evidence states every"):
        assert not ask(HEAD, "P(A)\n!P(B)", "P")
    model = "s = {Broken, Pump10}\nIs(s)"
    for name in ("Brokn", "BROKEN", '"Broken"'):
        with pytest.warns(InputWarning, match=f"adds {name} to the type s, beside .* Broken"):
            ask(model, f"Is({name})", "Is")
    with warnings.catch_warnings(action="error"):
        assert len(ask(model, "Is(Pump101)\nIs(Worn)", "Is")) == 2


def test_unsatisfiable_rules_are_named_with_their_facts(ask):
    with pytest.raises(InputError) as caught:
        ask(HEAD + "Q(x) => P(x).\nN(1) => !P(x).", "Q(A)\nN(1)", "P")
    assert "Q(x) => P(x) (m.mln:7:1) needs P(A), given Q(A) (e.db:1)" in str(caught.value)
    assert "needs !P(A), given N(1) (e.db:2)" in str(caught.value)


def test_too_few_places_are_a_conflict(ask):
    model = "p = {1,...,30}\ns = {1,...,%d}\nSits(p,s!)\nSits(x,k) ^ Sits(y,k) => x = y."
    with pytest.raises(InputError, match=r"(?s)m\.mln:4.*allows exactly one") as caught:
        ask(model % 29, "", "Sits")
    lines = str(caught.value).splitlines()
    assert len(set(lines)) == len(lines)
    with pytest.raises(InputError, match="cannot all hold"):
        ask(model % 30 + "\n!Sits(x,7).", "", "Sits")
    assert not len(hard._overcrowded(network_of(model % 30, "", "Sits")))

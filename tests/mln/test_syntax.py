"""What the readers accept, and what they say about the rest."""

import math
import random
import re
import warnings

import pytest

from musterpoint import mln
from musterpoint.common import limits
from musterpoint.common.errors import InputError, InputWarning, LimitError
from musterpoint.mln import hard
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of
from tests.mln.grounded import network_of
from tests.mln.reference import Example

HEAD = "t = {A, B}\nn = {1, ..., 3}\nP(t)\nQ(t)\nN(n)\nCol(t, n!)\n"
LIKELY = pytest.approx(1 / (1 + math.exp(-1)))


@pytest.mark.parametrize(
    "line, message",
    [
        ("1 Coll(x, 1)", "m.mln:7:3: no predicate Coll is declared; did you mean Col?"),
        ("1 P(x, y)", "m.mln:7:3: P takes 1 argument, not 2"),
        ("1 P(x) ^ N(x)", "m.mln:7:12: the variable x has type n here but t earlier"),
        ("1 P(t)", "m.mln:7:5: t is a type"),
        ("1 (P(x) v Q(x)", "m.mln:7:15: expected ')' but found the end of the line"),
        ("1 P(x) & Q(x)", "m.mln:7:8: cannot read '&'; the connectives are"),
        ("1 P(x) -> Q(x)", "m.mln:7:8: expected the end of the rule or a connective"),
        ("1 EXISTS y P(y)", "did you mean EXIST?"),
        ("1 P(1a)", "m.mln:7:5: cannot read '1a'"),
        ("inf P(x)", "m.mln:7:1: expected a weight before the predicate P"),
        ("1,5 P(x)", "m.mln:7:2: write the weight with a decimal point"),
        ("1 x = y", "m.mln:7:3: no predicate gives the variable x a type"),
        ("1 N(suc(x))", "no function suc is declared; did you mean succ?"),
        ("1 EXIST y P(+y)", "y is quantified"),
        ("/* open", "m.mln:7:1: this comment is never closed"),
        (":2 P(x)", "utilities"),
        ("1 P(x) * (Real(x) = 2)", "hybrid terms"),
        ("1 (P(x)) * (Real(x) = 2)", "hybrid terms"),
        ('#include "f.cpp"', "compiled functions"),
        ('#include "f.mln"', "read from a file"),
        ("u = {3, ..., 1}", "a range runs from an integer to a larger one"),
        ("R(u)\n1 R(x)", "m.mln:8:1: the type u has no constants"),
        ("1 P(x) ^ x < y => P(y)", "need integers below 1e18, but meet A"),
    ],
)
def test_model_errors(line, message, ask):
    with pytest.raises(InputError, match=re.escape(message)):
        ask(HEAD + line, "", "P")


@pytest.mark.parametrize(
    "line, message",
    [
        ("p(A)", "e.db:2:1: no predicate p is declared; did you mean P?"),
        ("  P(a)", "e.db:2:5: expected a constant"),
        ("P(A,B)", "e.db:2:1: P takes 1 argument, not 2"),
        ("P(A).", "e.db:2:5: an evidence line has no final period"),
        ("0.7 P(A)", "e.db:2:1: there is no soft evidence"),
        ("---", "e.db:2:1: --- does not separate databases"),
        ("A = boss(B)", "e.db:2:5: no function boss"),
        ("A = next(A,B)", "e.db:2:5: next takes 1 argument, not 2"),
        ("/* P(A)\nP(B)", "e.db:2:1: this comment is never closed"),
        ("Col(A,1)\nCol(A,2)", "Col(A,1) (e.db:2) and Col(A,2) (e.db:3) are both true"),
        ("!Col(A,1)\n!Col(A,2)\n!Col(A,3)", "needs one true atom, but all are false"),
    ],
)
def test_evidence_errors(line, message, ask):
    with pytest.raises(InputError, match=re.escape(message)):
        ask(HEAD + "t next(t)", "Q(A)\n" + line, "P")


@pytest.mark.parametrize(
    "query, message",
    [
        ("Cool", "did you mean Col?"),
        ("P(AA)", "query:1:1: AA is not a constant of type t; did you mean A?"),
        ("P(x) ^ Q(x)", "ground atoms"),
        ("", "no query"),
    ],
)
def test_query_errors(query, message, ask):
    with pytest.raises(InputError, match=re.escape(message)):
        ask(HEAD, "", query)


@pytest.mark.parametrize(
    "lines, atom",
    [
        ("+1 P(x)", "P(A)"),
        (".5 P(x)\n5E-1 P(y)", "P(A)"),
        ("1. P(x)", "P(A)"),
        ("1 !(!P(x))", "P(A)"),
        ("1 Q(v)\tv\tP(v)", "P(B)"),
        ("1 Q(A)\n  => P(A)", "P(A)"),
        ("1 !Q(A)\n  v P(A)", "P(A)"),
        ("t = {\n 5 Z\n}\nm = {1}\n1 P(5)", "P(5)"),
        ("1 y = succ(x) ^ x = 1 => N(y)", "N(2)"),
        ("1 greaterThanEq(x, 3) => N(x)", "N(3)"),
        ("1 (x + x) * 2 - 1 = 7 => N(x)", "N(2)"),
        ("1 N(-7 / 2 + 5)", "N(2)"),
        ("1 x > 2 => N(x -1)", "N(2)"),
        ("1 N(7 % (x - 1))", "N(1)"),
        ('t = {AB}\n1 Q(x) => P(concat(x, "B"))', "P(AB)"),
        ('t = {"x A y"}\n1 Q(x) ^ substr(x, y) => P(y)', 'P("x A y")'),
        ("1 Q(A) => forall y Q(y) => P(A)", "P(A)"),
        ("isReturnValueOfsucc_n_n(n,n)\n1 N(y) v !isReturnValueOfsucc_n_n(y,1)", "N(2)"),
        ("(EXIST y Q(y))..\n1 P(A)", "P(A)"),
    ],
)
def test_forms_that_give_one_atom_a_weight_of_one(lines, atom, ask):
    assert ask(HEAD + lines, "Q(A)", atom)[atom] == LIKELY


@pytest.mark.parametrize(
    "evidence",
    [
        "Q(A)",
        "Q( A )\r\n\r\n",
        "\tQ (A) // Q(B)",
        "/* Q(B)\n*/ Q(A)",
        "! Q(B) Q(A)",
        'Q("a//b, (c)")\rQ(A)',
    ],
)
def test_evidence_as_people_type_it(evidence, ask):
    found = ask(HEAD + "1 Q(x) => P(x)", evidence, "P")
    assert (found["P(A)"], found["P(B)"]) == (LIKELY, 0.5)


def test_a_hard_existential_over_a_universal_holds_as_written(ask):
    found = ask("t = {A, B}\nF(t, t)\nEXIST y FORALL x F(x, y).", "!F(A,A)", "F")
    assert found["F(B,B)"] == 1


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


def test_includes(tmp_path):
    (tmp_path / "head.mln").write_text("\ufeff" + HEAD)
    (tmp_path / "m.mln").write_text('#include "head.mln"\n1 P(x)')
    assert len(mln.read_model(tmp_path / "m.mln", tmp_path / "head.mln").rules) == 1
    (tmp_path / "head.mln").write_text('#include "m.mln"')
    with pytest.raises(InputError, match="includes itself"):
        mln.read_model(tmp_path / "m.mln")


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


def test_queries_keep_their_order_and_come_once(ask):
    model = HEAD + "F(t,n,t)\n1 F(x,2,y)"
    found = ask(model, "F(B,1,B)", "F(x,1,x),P(B),F(A,k,B),P,!P(A),Q(A) ^ F(B,1,B) ^ P(A),F(A,1,A)")
    assert found == {
        "!P(A)": 0.5,
        "Q(A) ^ F(B,1,B) ^ P(A)": 0.25,
        **dict.fromkeys(["F(A,1,A)", "P(B)", "F(A,1,B)", "F(A,3,B)", "P(A)", "Q(A)"], 0.5),
        "F(A,2,B)": LIKELY,
    }
    assert list(found)[2:7] == ["F(A,1,A)", "P(B)", "F(A,1,B)", "F(A,2,B)", "F(A,3,B)"]


def test_nesting_within_the_limit_works(ask):
    depth = limits.FORMULA_DEPTH // 2 - 2
    assert ask(HEAD + "1 " + "!(" * depth + "P(x)" + ")" * depth, "", "P")["P(A)"] == LIKELY


def test_sparse_evidence_over_huge_domains_is_cheap(ask):
    model = "t = {1,...,200000}\nF(t,t)\nP(t)\n1 F(x,y) ^ F(y,z) => P(z)\n"
    model += "1e-5 F(7,y) v P(7)\n1e-5 F(x,y) v !P(x)"
    found = ask(model, "F(1,2)\nF(2,3)\nF(2,4)", "P(3),P(7)")
    assert found == pytest.approx({"P(3)": 1 / (1 + math.e), "P(7)": 0.5})


def mutated(text, draw):
    pieces = re.findall(r"\w+|\s|.", text)
    junk = [
        *'()[]{}!?*+-^=<>,.:;"\n/%é\x00',
        "v",
        "EXIST",
        "=>",
        "...",
        "9" * 30,
        "succ(",
        "/*",
        "A",
        "x",
        "0",
    ]
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(pieces))
        pieces[at : at + draw.randrange(3)] = draw.choices(
            [*junk, *pieces[:40]], k=draw.randrange(1, 3)
        )
    return "".join(pieces)


def test_mangled_files_give_an_answer_or_a_message(ask):
    draw, outcomes = random.Random(0), set()
    for example in map(Example, range(6)):
        for turn in range(150):
            texts = [example.model, example.evidence, "P,C(A,k)"]
            texts[turn % 3] = mutated(texts[turn % 3], draw)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", InputWarning)
                try:
                    outcomes.add(all(0 <= p <= 1 for p in ask(*texts).values()))
                except InputError:
                    outcomes.add("refused")
    assert outcomes == {True, "refused"}


SHAPES = [
    "!P({t}) v !Q({t}) v P({t}) v Col(x, {n})",
    "Col({t},{n}) ^ Col({t},{n}) ^ Col(B,+k) => *P({t})",
    "P({t}) <=> Q( {t} ) ^ P({t})",
    "EXIST y P(y) v P({t})",
    "lessThan(k,{n}) ^ N(succ({n})) => N(k) v N(02)",
    'x = "a,{n},b" v P(x)',
    "P({t})\n  v Q({t})",
]


@pytest.mark.parametrize("shape", SHAPES)
def test_rules_of_one_shape_read_as_they_do_alone(shape):
    draw = random.Random(0)
    names = {"t": ["A", "B", "C", '"d/e."'], "n": ["1", "2", "10", "-3"]}
    text = HEAD
    for weight in range(40):
        formula = re.sub(r"\{(.)\}", lambda match: draw.choice(names[match[1]]), shape)
        text += f"// far\n\n// note {weight}\n //more\n  {weight} {formula}\n"
    # A comment after each line keeps it from the short cut.
    models = [mln.parse_model(own) for own in (text, re.sub(r"\)\n", ")/**/\n", text))]
    assert not any(rule.constants for rule in models[1].rules)
    quick, slow = (
        (
            model.constants,
            [(rule.line, rule.place, rule.comment) for rule in model.rules],
            features_of(expand(model), model.constants),
        )
        for model in models
    )
    assert quick[:2] == slow[:2]
    assert (quick[2].clauses, quick[2].shares) == (slow[2].clauses, slow[2].shares)

"""What the readers accept, and what they say about the rest."""

import random
import re
import warnings

import pytest

from musterpoint import mln
from musterpoint.common.errors import InputError, InputWarning
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of
from tests.mln.grounded import HEAD, LIKELY
from tests.mln.reference import Example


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


def test_includes(tmp_path):
    (tmp_path / "head.mln").write_text("\ufeff" + HEAD)
    (tmp_path / "m.mln").write_text('#include "head.mln"\n1 P(x)')
    assert len(mln.read_model(tmp_path / "m.mln", tmp_path / "head.mln").rules) == 1
    (tmp_path / "head.mln").write_text('#include "m.mln"')
    with pytest.raises(InputError, match="includes itself"):
        mln.read_model(tmp_path / "m.mln")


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

"""Reads one formula, and works out the type of each variable and constant in it."""

from collections.abc import Container, Iterator, Mapping

from musterpoint.common import limits
from musterpoint.common.errors import LimitError, counted, suggestion
from musterpoint.mln.syntax.formulas import (
    ARITHMETIC,
    BUILTIN_FUNCTIONS,
    BUILTIN_PREDICATES,
    COMPARISONS,
    RETURNS,
    TIGHTNESS,
    Call,
    Compound,
    Formula,
    Literal,
    Quantified,
    Term,
    Var,
    variables_in,
)
from musterpoint.mln.syntax.model import Predicate
from musterpoint.mln.syntax.tokens import Cursor, Token, constant_name

RELATIONS = {sign: name for name, sign in COMPARISONS.items()} | {"=": "=", "!=": "="}
QUANTIFIERS = ("exist", "forall")
_OPERATIONS = {sign: name for name, sign in ARITHMETIC.items()}
_BINARY = ("<=>", "=>", "v", "^")
_CLOSERS = {"(": ")", "[": "]"}


def stands_for(predicate: Predicate) -> str | None:
    """The built-in function behind a name like `isReturnValueOfsucc_n_n` in a learnt file."""
    if not predicate.is_function:
        return None
    function = predicate.name.removeprefix(RETURNS).removesuffix("_".join(("", *predicate.types)))
    has_types = predicate.name != RETURNS + function
    fits = BUILTIN_FUNCTIONS.get(function) == len(predicate.types) - 1
    return function if has_types and fits else None


def _is_negative(token: Token) -> bool:
    return token.kind == "number" and token.text[0] == "-"


class FormulaParser:
    """After `read`, `types`, `plus` and `constants` describe the formula."""

    def __init__(
        self, cursor: Cursor, predicates: Mapping[str, Predicate], type_names: Container[str] = ()
    ) -> None:
        self.types: dict[Var, str] = {}
        self.plus: dict[Var, None] = {}
        self.constants: list[tuple[str, str]] = []
        self._cursor = cursor
        self._predicates = predicates
        self._type_names = type_names
        self._seen: dict[Var, Token] = {}
        self._free: dict[str, Var] = {}
        self._bound: dict[str, Var] = {}
        self._compared: list[tuple[tuple[Term, ...], list[str]]] = []
        self._depth = 0

    def read(self) -> Formula:
        formula = self._formula()
        # A variable that occurs only in built-ins takes its type from what stands beside it.
        while untyped := [variable for variable in self._seen if variable not in self.types]:
            known = len(self.types)
            for terms, position in self._compared:
                if kinds := [kind for term in terms for kind in self._types_in(term)] + position:
                    self.types = dict.fromkeys(variables_in(terms), kinds[0]) | self.types
            if len(self.types) == known:
                token = self._seen[untyped[0]]
                self._cursor.fail(f"no predicate gives the variable {token.text} a type", token)
        return formula

    def _types_in(self, term: Term) -> Iterator[str]:
        if isinstance(term, Var) and term in self.types:
            yield self.types[term]
        elif isinstance(term, Call) and RETURNS + term.function in self._predicates:
            yield self._predicates[RETURNS + term.function].types[0]
        elif isinstance(term, Call):
            for arg in term.args:
                yield from self._types_in(arg)

    def _deepen(self) -> int:
        """Go one level deeper. Returns the depth to come back to."""
        self._depth += 1
        if self._depth > limits.FORMULA_DEPTH:
            message = f"this formula is nested more than {limits.FORMULA_DEPTH} deep"
            raise LimitError(message, self._cursor.place())
        return self._depth - 1

    def _formula(self, loosest: int = 1) -> Formula:
        cursor = self._cursor
        depth = self._deepen()
        left = self._operand()
        while (sign := self._connective()) and TIGHTNESS[sign] >= loosest:
            parts = [left]
            while self._connective() == sign and (len(parts) < 2 or sign in "^v"):
                cursor.take()
                cursor.skip_breaks()
                parts.append(self._formula(TIGHTNESS[sign] + 1))
            left = Compound(sign, tuple(parts))
            self._deepen()
        self._depth = depth
        return left

    def _connective(self) -> str | None:
        cursor = self._cursor
        sign = cursor.peek().text
        if sign == "\n" and self._continues(cursor.peek(1).text):
            cursor.take()
            sign = cursor.peek().text
        if sign == "*":
            cursor.fail("hybrid terms (formula * real-valued term) are not supported")
        return sign if sign in _BINARY else None

    def _continues(self, first: str) -> bool:
        """Whether the next line starts with a connective. `v` may also name a type or predicate."""
        if first != "v":
            return first in _BINARY
        second = self._cursor.peek(2).text
        named = "v" in self._type_names or "v" in self._predicates
        return not named and (second in self._predicates or second in ("!", "(", "*"))

    def _operand(self) -> Formula:
        cursor = self._cursor
        token, after = cursor.peek(), cursor.peek(1)
        if token.text in ("!", "*"):
            cursor.take()
            depth = self._deepen()
            inner, self._depth = self._operand(), depth
            return Compound(token.text, (inner,))
        if token.text == "[" or (token.text == "(" and not self._opens_term()):
            cursor.take()
            cursor.skip_breaks()
            inner = self._formula()
            cursor.expect(_CLOSERS[token.text])
            return inner
        if token.text in self._predicates or (
            token.text in BUILTIN_PREDICATES and token.kind == "name"
        ):
            return self._atom()
        if token.text.lower() in QUANTIFIERS and after.kind == "name":
            return self._quantified()
        return self._comparison()

    def _comparison(self) -> Literal:
        cursor = self._cursor
        token, after = cursor.peek(), cursor.peek(1)
        if token.kind == "name" and not self._is_function(token.text):
            if not (after.text in RELATIONS or after.text in _OPERATIONS or _is_negative(after)):
                hint = suggestion(token.text, [*self._predicates, "EXIST", "FORALL"])
                cursor.fail(f"no predicate {token.text} is declared{hint}")
        elif token.kind in ("sign", "end") and token.text not in ("(", "+"):
            cursor.expected("an atom")
        left = self._term()
        if cursor.peek().text not in RELATIONS:
            cursor.expected("a comparison such as '='")
        sign = cursor.take().text
        sides = (left, self._term())
        self._compared.append((sides, []))
        return Literal(RELATIONS[sign], sides, sign != "!=")

    def _opens_term(self) -> bool:
        """Whether the bracket at the cursor holds arithmetic, as in `(x + y) < z`."""
        depth = ahead = 0
        while True:
            token = self._cursor.peek(ahead)
            if token.kind == "end" or token.text in self._predicates or token.text in RELATIONS:
                return False
            depth += (token.text == "(") - (token.text == ")")
            ahead += 1
            if not depth or depth > limits.FORMULA_DEPTH:
                after = self._cursor.peek(ahead).text
                return after in RELATIONS or after in _OPERATIONS

    def _is_function(self, name: str) -> bool:
        return name in BUILTIN_FUNCTIONS or RETURNS + name in self._predicates

    def _quantified(self) -> Formula:
        cursor = self._cursor
        exists = cursor.take().text.lower() == "exist"
        outer, own = self._bound, {}
        while True:
            token = cursor.name("a variable")
            if constant_name(token.text):
                cursor.fail(f"{token.text} is a constant; a variable starts in lower case", token)
            own[token.text] = self._new_variable(token)
            if not cursor.accept(","):
                break
        self._bound = outer | own
        cursor.skip_breaks()
        body = self._formula()
        self._bound = outer
        return Quantified(exists, tuple(own.values()), body)

    def _new_variable(self, token: Token) -> Var:
        """A variable named apart from every other in the formula."""
        if token.text in self._type_names:
            self._cursor.fail(f"{token.text} is a type, so it cannot name a variable", token)
        variable = Var(token.text)
        if variable in self._seen:
            variable = Var(f"{token.text}'{len(self._seen)}")
        while variable in self._seen:
            variable = Var(variable.name + "'")
        self._seen[variable] = token
        return variable

    def _atom(self) -> Literal:
        token = self._cursor.take()
        name = token.text
        if declared := self._predicates.get(name):
            args = self._arguments(token, declared.types)
            if function := stands_for(declared):
                return Literal("=", (args[0], Call(function, args[1:])))
            return Literal(name, args)
        args = self._arguments(token, (None, None))
        self._compared.append((args, []))
        return Literal(name, args)

    def _arguments(self, head: Token, types: tuple[str | None, ...]) -> tuple[Term, ...]:
        cursor = self._cursor
        found: list[tuple[Token, Term]] = []
        if cursor.accept("(") and not cursor.accept(")"):
            while not found or cursor.accept(","):
                cursor.skip_breaks()
                alone = cursor.peek(1).text in (",", ")")
                found.append((cursor.peek(), self._simple_term() if alone else self._term()))
            if not cursor.accept(")"):
                cursor.expected("',' or ')'")
        if len(found) != len(types):
            wanted = counted(len(types), "argument")
            cursor.fail(f"{head.text} takes {wanted}, not {len(found)}", head)
        for (token, term), kind in zip(found, types, strict=True):
            if kind:
                self._assign(term, kind, token)
        return tuple(term for _, term in found)

    def _assign(self, term: Term, kind: str, token: Token) -> None:
        if isinstance(term, str):
            self.constants.append((kind, term))
        elif isinstance(term, Var):
            if (earlier := self.types.setdefault(term, kind)) != kind:
                message = f"the variable {term.name} has type {kind} here but {earlier} earlier"
                self._cursor.fail(message, token)
        elif declared := self._predicates.get(RETURNS + term.function):
            if declared.types[0] != kind:
                message = f"{term.function} returns type {declared.types[0]}, but {kind} is needed"
                self._cursor.fail(message, token)
        else:
            self._compared.append(((term,), [kind]))

    def _term(self) -> Term:
        depth, term = self._depth, self._product()
        while (token := self._cursor.peek()).text in ("+", "-") or _is_negative(token):
            # In `x -1`, the sign belongs to the number.
            operation = "plus" if _is_negative(token) else _OPERATIONS[self._cursor.take().text]
            self._deepen()
            term = Call(operation, (term, self._product()))
        self._depth = depth
        return term

    def _product(self) -> Term:
        depth, term = self._depth, self._simple_term()
        while self._cursor.peek().text in ("*", "/", "%"):
            operation = _OPERATIONS[self._cursor.take().text]
            self._deepen()
            term = Call(operation, (term, self._simple_term()))
        self._depth = depth
        return term

    def _simple_term(self) -> Term:
        cursor = self._cursor
        if cursor.accept("("):
            depth = self._deepen()
            inner, self._depth = self._term(), depth
            cursor.expect(")")
            return inner
        plus = cursor.accept("+")
        if cursor.peek().kind in ("sign", "end"):
            cursor.expected("a variable or a constant")
        token = cursor.take()
        if token.kind == "name" and cursor.peek().text == "(":
            return self._call(token)
        if constant := constant_name(token.text):
            if plus:
                cursor.fail(f"+ marks a variable, but {constant} is a constant", token)
            return constant
        if token.kind == "number":
            cursor.fail("this number is too large", token)
        if token.text in self._bound:
            if plus:
                cursor.fail(f"{token.text} is quantified, so it cannot be marked +", token)
            return self._bound[token.text]
        if token.text not in self._free:
            self._free[token.text] = self._new_variable(token)
        if plus:
            self.plus[self._free[token.text]] = None
        return self._free[token.text]

    def _call(self, token: Token) -> Call:
        name = token.text
        if not self._is_function(name):
            declared = (p.removeprefix(RETURNS) for p in self._predicates if p.startswith(RETURNS))
            hint = suggestion(name, [*declared, *BUILTIN_FUNCTIONS])
            self._cursor.fail(f"no function {name} is declared{hint}", token)
        own = self._predicates.get(RETURNS + name)
        types = own.types[1:] if own else (None,) * BUILTIN_FUNCTIONS[name]
        depth = self._deepen()
        args, self._depth = self._arguments(token, types), depth
        return Call(name, args)

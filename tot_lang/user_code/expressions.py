"""Maths as people write it, read by an allow-list. This is the only way from text to SymPy.

`parse` checks the text and its limits without SymPy, so it answers at once. `to_sympy` then builds the
expression from SymPy's constructors. SymPy simplifies as it builds, so call that in a worker.
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from tot_lang.errors import InputError

Expr = Any  # SymPy has no type stubs.

MAX_LENGTH = 500
MAX_DEPTH = 20
MAX_EXPONENT = 100  # Also for the product of nested exponents.
MAX_DIGITS = 100
MAX_EXACT_DIGITS = 4_000  # Of a fraction that simplifying gives. Python prints no more than 4,300.
_TOO_LONG = 10**MAX_EXACT_DIGITS

_GREEK = dict(
    zip(
        "αβγδεηθκλμνπρστφχψω",
        "alpha beta gamma delta epsilon eta theta kappa lambda mu nu pi rho sigma tau phi chi psi omega".split(),  # noqa: E501, SIM905
        strict=True,
    )
)
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    name: getattr(math, name)
    for name in "sqrt exp log10 log2 sin cos tan asin acos atan sinh cosh tanh".split()  # noqa: SIM905
} | {"ln": math.log, "abs": abs}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SIGNS = str.maketrans("−–‐×·⋅∙∗÷∕⁄[]{}＝’′µ", "---*****///()()=''μ")  # noqa: RUF001
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_FRACTIONS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<raised>[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
    r"|(?P<word>[A-Za-z\u03b1-ω]+[0-9]*(?:_[A-Za-z0-9]+)*'{0,2})|(?P<sign>\*\*|[-+*/^()|√=])|(?P<other>\S))"
)
_OPERANDS = ("number", "fraction", "name", "function", "√", "(")  # The tokens that can begin one.
_SUFFIX = r"(?:ddot|dot)?(?:[0-9]*(?:_[A-Za-z0-9]+)*'{0,2}$)?"
_WORDS = "|".join(sorted([*_FUNCTIONS, "log", "hbar", *_GREEK.values()], key=len, reverse=True))
_PIECE = re.compile(rf"(?P<known>{_WORDS}){_SUFFIX}|.{_SUFFIX}")


class ExpressionError(InputError, ValueError):
    """Text that is not maths that we read, or that is over a limit."""


@dataclass(frozen=True)
class Syntax:
    """A checked expression. `kind` is number, name, a function, or one of + * ^ and inverse."""

    kind: str
    parts: tuple["Syntax", ...] = ()
    text: str = ""
    size: float | None = None  # Its rough value, if it holds no variable.
    degree: float = 1.0

    def walk(self) -> Iterator["Syntax"]:
        """Every part, the inner ones first."""
        for part in self.parts:
            yield from part.walk()
        yield self

    @property
    def variables(self) -> set[str]:
        return {part.text for part in self.walk() if part.kind == "name" and part.size is None}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    column: int


def parse(text: str, names: Collection[str] = ()) -> Syntax:
    """One expression. Letters side by side multiply, unless they spell a function or one of `names`."""
    return _Parser(text, names).sides(1)[0]


def parse_equation(text: str, names: Collection[str] = ()) -> tuple[Syntax, Syntax]:
    left, right = _Parser(text, names).sides(2)
    return left, right


class _Parser:
    def __init__(self, text: str, names: Collection[str]) -> None:
        if len(text) > MAX_LENGTH:
            raise ExpressionError(
                f"the expression has {len(text):,} characters, but the limit is {MAX_LENGTH}"
            )
        self._text, self._names = text, names
        self._at = self._depth = self._bars = 0
        self._tokens = [*self._read(), _Token("end", "", len(text) + 1)]

    def _read(self) -> Iterator[_Token]:
        for match in _TOKEN.finditer(self._text.translate(_SIGNS)):
            kind = match.lastgroup or ""
            text, column = match[kind], match.start(kind) + 1
            if kind == "word":
                yield from self._words(text, column, self._text[match.end() :].startswith("("))
            elif kind == "raised":
                yield _Token("^", "^", column)
                yield _Token("raised", text.translate(_RAISED), column)
            elif text in _FRACTIONS:
                yield _Token("fraction", _FRACTIONS[text], column)
            elif kind == "other":
                raise self._error(f"{text!r} is not allowed", column)
            else:
                yield _Token(kind if kind == "number" else text.replace("**", "^"), text, column)

    def _words(self, word: str, column: int, is_called: bool) -> Iterator[_Token]:
        if word in self._names:
            yield _Token("name", word, column)
            return
        pieces = list(_PIECE.finditer(word))
        if sum(not piece["known"] for piece in pieces) > (2 if is_called and not pieces[-1]["known"] else 3):
            raise self._error(f"'{word}' is no known function; write a product with * or spaces", column)
        for piece in pieces:
            name = "".join(_GREEK.get(letter, letter) for letter in piece[0])
            name = name.replace("''", "ddot").replace("'", "dot")
            if name == "log":
                raise self._error("log has no agreed base; write ln, log10 or log2", column)
            if name not in _FUNCTIONS and piece["known"] in (*_FUNCTIONS, "log"):
                raise self._error(f"'{name}' is no known function; put its argument in brackets", column)
            yield _Token("function" if name in _FUNCTIONS else "name", name, column + piece.start())

    def sides(self, count: int) -> list[Syntax]:
        sides = [self._sum()]
        while len(sides) < count:
            self._expect("=")
            sides.append(self._sum())
        self._expect("end")
        return sides

    def _sum(self) -> Syntax:
        terms = [self._product()]
        while self._next.kind in ("+", "-"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else self._node("+", *terms)

    def _product(self) -> Syntax:
        factors = [self._signed()]
        while True:
            if self._take("*"):
                factors.append(self._signed())
            elif self._take("/"):
                factors.append(self._node("inverse", self._signed()))
                self._refuse_adjacent("/")
            elif self._starts_factor():
                if self._next.kind in ("number", "fraction") and self._tokens[self._at - 1].kind != ")":
                    raise self._error("a sign is missing before this number")
                factors.append(self._power())
            else:
                return factors[0] if len(factors) == 1 else self._node("*", *factors)

    def _signed(self) -> Syntax:
        negative = False
        while sign := self._take("+") or self._take("-"):
            negative ^= sign.kind == "-"
        value = self._power()
        return self._node("*", self._number("-1"), value) if negative else value

    def _power(self) -> Syntax:
        base = self._atom()
        if not self._take("^"):
            return base
        if raised := self._take("raised"):
            if raised.text != "2" and self._next.kind == "√":
                raise self._error("this may be a power or a root's index; add * or write ^(1/n)")
            return self._node("^", base, self._number(raised.text))
        is_bare, exponent = self._next.kind != "(", self._nested(self._signed)
        if is_bare and base.size is not None:
            self._refuse_adjacent("^")
        return self._node("^", base, exponent)

    def _atom(self) -> Syntax:
        if token := self._take("number") or self._take("fraction"):
            return self._number(token.text)
        if token := self._take("name"):
            return Syntax("name", text=token.text, size=_CONSTANTS.get(token.text))
        if token := self._take("function"):
            self._expect("(")
            return self._node(token.text, self._enclosed(")"))
        if self._take("√"):
            is_bare, radicand = self._next.kind != "(", self._nested(self._atom)
            if is_bare:
                self._refuse_adjacent("√", "^")
            return self._node("sqrt", radicand)
        if self._take("("):
            return self._enclosed(")")
        self._expect("|", "a number, a letter or a bracket")
        inside = self._enclosed("|")
        if self._could_have_opened(inside):
            raise self._error("it is unclear which bars pair up; write abs(...), or add *")
        return self._node("abs", inside)

    def _could_have_opened(self, inside: Syntax) -> bool:
        """Whether the bar just read could begin an inner pair, as the second one of |2|x| - 1| does."""
        is_signed = self._next.kind in ("+", "-") and inside.kind == "number"
        if self._next.kind not in _OPERANDS and not is_signed:
            return False
        depth, later = 0, []  # What stands before each later bar within the same brackets.
        for before, token in pairwise(self._tokens[self._at :]):
            depth += (before.kind == "(") - (before.kind == ")")
            if depth < 0 or token.kind == "=":
                break
            if depth == 0 and token.kind == "|":
                later.append(before.kind)
        return len(later) > 1 and later[0] in ("number", "fraction", "name", "raised", ")")

    def _enclosed(self, closer: str) -> Syntax:
        outer, self._bars = self._bars, closer == "|"
        inside = self._nested(self._sum)
        self._bars = outer
        self._expect(closer)
        return inside

    def _nested(self, read: Callable[[], Syntax]) -> Syntax:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._error(f"it is nested more than {MAX_DEPTH} deep")
        inside = read()
        self._depth -= 1
        return inside

    def _starts_factor(self) -> bool:
        return self._next.kind in _OPERANDS or (self._next.kind == "|" and not self._bars)

    def _refuse_adjacent(self, sign: str, *others: str) -> None:
        """People disagree about 1/2x, e^2x and √2x, and a guess could verify the wrong equation."""
        is_spaced = sign != "/" and self._text[self._next.column - 2].isspace()
        if (self._starts_factor() and not is_spaced) or self._next.kind in others:
            raise self._error(f"it is unclear how far the {sign} reaches; add brackets or *")

    def _number(self, text: str) -> Syntax:
        digits, _, exponent = text.lower().partition("e")
        if len(digits) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
            raise self._error(f"a number may have at most {MAX_DIGITS} digits")
        return Syntax("number", text=text, size=float(Fraction(text)))

    def _node(self, kind: str, *parts: Syntax) -> Syntax:
        degree = max(part.degree for part in parts)
        if kind == "^" and parts[1].size is not None:
            degree = parts[0].degree * max(1, abs(parts[1].size))
            if degree > MAX_EXPONENT:
                raise self._error(f"an exponent may be at most {MAX_EXPONENT}, with nested ones multiplied")
        sizes = [part.size for part in parts if part.size is not None]
        if kind == "inverse" and sizes == [0]:
            raise self._error("it divides by zero")
        try:
            size = _estimate(kind, sizes) if len(sizes) == len(parts) else None
        except OverflowError:
            size = math.inf
        except ValueError:
            raise self._error("this part has no real value") from None
        if size and abs(math.log10(abs(size))) > MAX_DIGITS:
            raise self._error(f"a value must lie between 1e-{MAX_DIGITS} and 1e{MAX_DIGITS}")
        return Syntax(kind, parts, size=size, degree=degree)

    @property
    def _next(self) -> _Token:
        return self._tokens[self._at]

    def _take(self, kind: str) -> _Token | None:
        if self._next.kind != kind:
            return None
        self._at += 1
        return self._tokens[self._at - 1]

    def _expect(self, kind: str, wanted: str = "") -> None:
        if not self._take(kind):
            found = f"'{self._next.text}'" if self._next.text else "the end"
            raise self._error(
                f"expected {wanted or ('the end' if kind == 'end' else repr(kind))}, not {found}"
            )

    def _error(self, cause: str, column: int = 0) -> ExpressionError:
        return ExpressionError(
            f"cannot read {self._text!r:.80} at column {column or self._next.column}: {cause}"
        )


def _estimate(kind: str, sizes: list[float]) -> float:
    if kind in _FUNCTIONS:
        return _FUNCTIONS[kind](*sizes)
    if kind == "^":
        return math.pow(*sizes)
    return math.fsum(sizes) if kind == "+" else math.prod(sizes) if kind == "*" else 1 / sizes[0]


def symbol(name: str) -> Expr:
    """Variables are real, so that sqrt(x^2) is |x|."""
    import sympy

    return sympy.Symbol(name, real=True)


def to_sympy(syntax: Syntax) -> Expr:
    """The exact expression: 0.1 is 1/10."""
    import sympy

    if syntax.kind == "number":
        return sympy.Rational(*Fraction(syntax.text).as_integer_ratio())
    if syntax.kind == "name":
        return {"pi": sympy.pi, "e": sympy.E}.get(syntax.text) or symbol(syntax.text)
    parts = [to_sympy(part) for part in syntax.parts]
    if syntax.kind == "^" and parts[1].is_Rational and abs(parts[1]) > MAX_EXPONENT:  # As in 9^(x-x+9^9).
        raise ExpressionError(f"an exponent may be at most {MAX_EXPONENT}")
    builders: dict[str, Callable[..., Expr]] = {
        "+": sympy.Add,
        "*": sympy.Mul,
        "^": operator.pow,
        "inverse": lambda value: 1 / value,
        "abs": sympy.Abs,
        "log10": lambda value: sympy.log(value, 10),
        "log2": lambda value: sympy.log(value, 2),
    }
    built = (builders.get(syntax.kind) or getattr(sympy, syntax.kind))(*parts)
    if any(max(abs(number.p), number.q) >= _TOO_LONG for number in built.atoms(sympy.Rational)):
        raise ExpressionError(f"an exact value may have at most {MAX_EXACT_DIGITS:,} digits")
    return built


def written(expression: Expr) -> str:
    """An expression as people write it, in a form that `parse` reads back."""
    import sympy

    text = str(expression.xreplace({sympy.E: symbol("e")}) if expression.has(sympy.E) else expression)
    text = text.replace("**", "^").replace("log(", "ln(").replace("Abs(", "abs(")
    # Not after / or ^, where 1/2x would be unclear, nor before e, where 2e-1 would be a number.
    return re.sub(r"(?<![\w/^.])([0-9]+)\*(?=[A-DF-Za-df-z]\b|\()", r"\1", text)

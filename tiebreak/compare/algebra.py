"""The child process that does symbolic maths. It reads a question a line and answers each.

It runs as a script, and imports nothing of ours. It ends when its input does, and so with its
parent.
"""

import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from sympy.parsing import sympy_parser

MEMORY_BYTES = 1 << 30
MAX_BITS = 200_000
MAX_FACTORIAL = 10_000

_PROOFS: tuple[Callable[[Any], Any], ...] = (
    sympy.expand,
    sympy.cancel,
    lambda gap: sympy.expand(sympy.radsimp(sympy.sqrtdenest(gap))),
    sympy.simplify,
    lambda gap: sympy.simplify(sympy.expand_func(gap).rewrite(sympy.exp)),
    # Only zero has the minimal polynomial t. With variables, it would take sqrt(x^2) for x.
    lambda gap: 0 if gap.is_number and sympy.minimal_polynomial(gap).is_Symbol else gap,
)


class OutOfTime(BaseException):
    """Not an Exception, which the library would swallow."""


class _Reader(_Latex2Sympy):  # type: ignore[misc]
    def parse_number(self, text: str) -> Any:
        # The library passes the text to sympify, and would round a decimal.
        return sympy.Rational(text)

    def convert_postfix_list(self, arr: list[Any], i: int = 0) -> Any:
        # The library takes any two numbers side by side for a mixed number, so that 2(3) is 5.
        return sympy.Mul(*map(self.convert_postfix, arr[i:]), evaluate=False)

    def convert_binom(self, binom: Any) -> Any:
        parts = map(self.convert_expr, (binom.upper, binom.lower))
        return sympy.binomial(*parts, evaluate=False)


def holds(claim: str, left: str, right: str, tolerance: float) -> bool:
    a, b = _read(left), _read(right)
    if any(side.has(sympy.nan, sympy.zoo, sympy.AccumBounds) for side in (a, b)):
        return False
    if claim != "equal":
        # Two equations are one if their sides differ by a factor; for inequalities, a positive one.
        factor = sympy.simplify(a / b) if a.free_symbols and b.free_symbols else sympy.nan
        fits = factor.is_positive if claim == "positive multiple" else factor.is_zero is False
        return bool(factor.is_number and factor.is_finite and fits)
    if a == b:
        return True
    if tolerance and a.is_number and b.is_number and a.is_finite and b.is_finite:
        gap, *sizes = (abs(value.evalf(30)) for value in (a - b, a, b))
        if gap <= tolerance * max(sizes):
            return True
    return _is_zero(a - b)


def _is_zero(gap: Any) -> bool:
    """A numeric sample can rule it out. Only algebra can show it."""
    if gap.is_Number:
        return bool(gap == 0)
    unknowns = sorted(gap.free_symbols, key=str)
    for sign in (1, -1) if unknowns else (1,):
        point = {x: sign * sympy.Rational(37 + 14 * n, 29 + 2 * n) for n, x in enumerate(unknowns)}
        with suppress(ArithmeticError, TypeError, ValueError):
            if abs(gap.evalf(15, subs=point, strict=True)) > 1e-40:
                return False
    for proof in _PROOFS:
        with suppress(Exception):
            if proof(gap) == 0:
                return True
    return False


@lru_cache(maxsize=256)
def _read(latex: str) -> Any:
    expression = _Reader(config=ConversionConfig(lowercase_symbols=False)).parse(latex)
    if not isinstance(expression, sympy.Expr):
        raise TypeError("not an expression")
    return _evaluated(expression)


def _evaluated(node: Any) -> Any:
    """Work the expression out from its leaves, refusing a number too large to write down."""
    if not node.args:
        return sympy.I if node == sympy.Symbol("i") else node
    args = [_evaluated(arg) for arg in node.args]
    if node.is_Pow and args[1].is_Rational and args[0] not in (1, -1, sympy.I):
        sizes = (max(abs(n.p), n.q).bit_length() for n in args[0].atoms(sympy.Rational))
        if abs(args[1]) * max(sizes, default=1) > MAX_BITS:
            raise MemoryError
    counts = isinstance(node, sympy.factorial | sympy.binomial)
    if counts and args[-1].is_Integer and args[-1] > MAX_FACTORIAL:
        raise MemoryError
    return node.func(*args)


def refuse_to_evaluate_text() -> None:
    """SymPy turns a string into an expression with eval(), always through this one function."""

    def refuse(*_: object) -> NoReturn:
        raise PermissionError("text is never evaluated")

    sympy_parser.eval_expr = refuse


def _out_of_time(*_: object) -> NoReturn:
    raise OutOfTime


def _reply(question: list[Any], seconds: float) -> str:
    # Both timers count CPU time, so a busy machine changes no result. The first interrupts Python.
    # The second has no handler: it ends a process that is stuck where Python cannot interrupt.
    try:
        signal.setitimer(signal.ITIMER_PROF, 2 * seconds)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            return "yes" if holds(*question) else "no"
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
    except (OutOfTime, MemoryError):
        return "too hard"
    except Exception:
        return "no"


def main() -> None:
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGVTALRM, _out_of_time)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    # Load what the libraries load lazily, so that the first question is not charged for it.
    sympy.simplify(_read(r"\frac{\sqrt{x}+1}{2}"))
    refuse_to_evaluate_text()
    for line in sys.stdin:
        os.write(1, f"{_reply(json.loads(line), float(sys.argv[1]))}\n".encode())


if __name__ == "__main__":
    main()

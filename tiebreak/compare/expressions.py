"""Which text counts as an expression, and its spelling for the maths library.

Only known tokens pass, so the library never sees words, nor notation that it would misread.
"""

import re

from tiebreak.compare.markup import TEXT
from tiebreak.compare.units import Unit, known_unit

MAX_LENGTH = 500

_FUNCTIONS = "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh ln log exp sqrt"
_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "θ": "theta",
    "λ": "lambda", "μ": "mu", "ρ": "rho", "σ": "sigma", "τ": "tau", "φ": "phi", "ω": "omega",
}  # fmt: skip
_SPELLINGS = {
    **{name: f"\\{name}" for name in _FUNCTIONS.split()},
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    **dict.fromkeys("*·⋅", "\\cdot"),
    **dict.fromkeys(("π", "pi"), "\\pi"),
    **{"**": "^", "÷": "/", "√": "\\sqrt", "∞": "\\infty"},
}
# The library gives these letters meanings of its own, such as I for the imaginary unit.
_RENAMED = {"I": "\\iota", "E": "\\eta", "d": "\\kappa", "T": "\\chi", "\\gamma": "\\zeta"}
_RENAMED["×"] = "\\cdot"
_OPERATORS = {*"+-×/^_!|()[]{}", "\\cdot", "\\lfloor", "\\rfloor", "\\lceil", "\\rceil"}
_KNOWN = {*_SPELLINGS.values(), *_OPERATORS, "\\frac", "\\binom"}

_TOKEN = re.compile(
    rf"\\[A-Za-z]+|\\.|\d+(?:\.\d+)?|\.\d+|\*\*"
    rf"|(?<![A-Za-z])(?:{'|'.join(_FUNCTIONS.split())}|pi)(?![A-Za-z])|\S"
)
_ARGUMENT = r"(\{[^{}]{0,100}\}|\d|[A-Za-zπ]|\\[a-z]+)"
_SHORT_FRACTION = re.compile(rf"\\(frac|binom)(?![A-Za-z]) ?{_ARGUMENT} ?{_ARGUMENT}")
_SHORT_ROOT = re.compile(r"(?:\\sqrt|√) ?(\d+(?:\.\d+)?|[A-Za-zπ](?![A-Za-z]))")
_MIXED = re.compile(r"(?<![\d.^_])(\d+) ?\\frac\{(\d+)\}\{(\d+)\}")
_LETTERS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]+")
_WORDS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{2,} [A-Za-z]{2}")
_APPLIED = rf"\\(?:{'|'.join(_FUNCTIONS.split()[:-1])})\b"
_UNCLEAR = re.compile(
    r"\d [\d.]|\d _|(?<![\d.])0\d"  # two numbers side by side, a number's base, a code
    r"|! !|^\[.*\]$"  # a double factorial, a floor
    r"|\\frac \{ d [^{}]*\} \{ d |\bd \S+ / d "  # a derivative
    r"|\b[fg] \(|(?:\b[A-Zh]|_ \S+) \( [^+-]*\)"  # a function's value
    r"|\b[A-Z] (?:\\cdot )?[A-Z]\b|\b[A-Za-z] × [A-Za-z]"  # a product whose order may count
)
# These read one level of brackets, in which @ stands for (...) and # for {...}.
_INNERMOST = re.compile(r"[({]([^(){}]*)[)}]")
_OPERAND = rf"(?:[\w.@#]+|\\(?:pi|kappa|iota|eta|chi|zeta|{'|'.join(_GREEK.values())}))"
_UNCLEAR_REACH = re.compile(
    rf"/ (?:- )?(?:\\frac # |\\sqrt |{_APPLIED} )?{_OPERAND}(?: [\^_] {_OPERAND}| !)*"
    r" (?!\\cdot|\\r)[\w@#\\]"  # 1/2x
    rf"|{_APPLIED} (?:[\^_] \S+ )*(?![@^_])[^+-]*?(?:/|\\cdot|×)"  # sin x/2
    r"|\^ \S+ \^"  # 2^3^2
)
_TWO_FUNCTIONS = re.compile(rf"({_APPLIED} (?:[\w.]+ )*{_OPERAND}) \\cdot (?={_APPLIED})")
_PRODUCT = re.compile(r"(?<![\\A-Za-z])(?<!_ )([a-ei-z]|\\pi|\\kappa) \(")
_BARE_ALGEBRA = re.compile(r"(?!.*[a-z]\d)(?!.*[a-z]{3})[a-z\d .+*/()|!×·-]+")
_BARE_ARITHMETIC = re.compile(r"[\d. ]+(?:[-+*×/][\d. ]+)+")
_TRAILING_UNIT = re.compile(rf"(.+?) ?(?:(°)|{TEXT.pattern}(\^\{{?[23]\}}?)?)")


def tokens(text: str) -> list[str]:
    """The text's symbols, free of spacing and of braces that change nothing."""
    found = [_SPELLINGS.get(token, token) for token in _TOKEN.findall(_with_braces(text))]
    return re.sub(r"([\^_]) \{ (\S+) \}", r"\1 \2", " ".join(found)).split()


def latex(text: str) -> str | None:
    """The expression as the library should read it, unless it is not clearly one."""
    if len(text) > MAX_LENGTH or has_words(text):
        return None
    text = _with_braces(text)
    if any(int(top) >= int(bottom) for _, top, bottom in _MIXED.findall(text)):
        return None
    found = tokens(_MIXED.sub(r"(\1+\\frac{\2}{\3})", text))
    if not all(t in _KNOWN or (t.isascii() and t.replace(".", "").isalnum()) for t in found):
        return None
    if _UNCLEAR.search(re.sub(r"\\log _ \S+", r"\\log", " ".join(found))):
        return None
    spelled = " ".join(_RENAMED.get(token, token) for token in _arguments_in_braces(found))
    spelled = _TWO_FUNCTIONS.sub(r"\1 ", spelled)
    if _has_unclear_reach(spelled):
        return None
    return _PRODUCT.sub(r"\1 \\cdot (", spelled)


def has_words(text: str) -> bool:
    runs = [run for run in _LETTERS.findall(text) if run not in _SPELLINGS]
    return any(len(run) > min(3, len(set(run))) for run in runs) or bool(_WORDS.search(text))


def is_bare_algebra(a: str, b: str) -> bool:
    """Whether two texts with no LaTeX in them are still formulas, and not codes or names."""
    if not (_BARE_ALGEBRA.fullmatch(a) and _BARE_ALGEBRA.fullmatch(b)):
        return False
    same_letters = set(filter(str.isalpha, a)) == set(filter(str.isalpha, b))
    return same_letters and any(sign in a + b for sign in "+-*/(!×·")


def may_be_a_label(a: str, b: str) -> bool:
    """Whether they may be words, or scores, ranges, sizes or losses: 3+4, 10-12, 2×3, (500)."""
    if (a + b).isalpha() or any(re.fullmatch(r"\([\d.]+\)", text) for text in (a, b)):
        return True
    sums = [text for text in (a, b) if _BARE_ARITHMETIC.fullmatch(text)]
    return len(sums) == 2 or any("-" in text or text.count("/") > 1 for text in sums)


def without_unit(text: str) -> tuple[str, Unit | None]:
    """An expression, apart from a known unit that is typeset after it."""
    if len(text) <= MAX_LENGTH and (found := _TRAILING_UNIT.fullmatch(text)):
        unit = known_unit("".join(part.strip() for part in found.groups("")[1:]))
        # In sin 30°, the sign belongs to the 30.
        if (
            unit
            and unit.measure != "percent"
            and not re.search("sin|cos|tan|cot|sec|csc", found[1])
        ):
            return found[1], unit
    return text, None


def _has_unclear_reach(spelled: str) -> bool:
    """Whether readers would differ on how far a slash, a power or a function extends."""
    while inner := _INNERMOST.search(spelled):
        if _UNCLEAR_REACH.search(inner[1]):
            return True
        stand_in = "@" if inner[0][0] == "(" else "#"
        spelled = spelled[: inner.start()] + stand_in + spelled[inner.end() :]
    return bool(_UNCLEAR_REACH.search(spelled))


def _with_braces(text: str) -> str:
    text = _SHORT_ROOT.sub(r"\\sqrt{\1}", text)
    return _SHORT_FRACTION.sub(
        lambda found: f"\\{found[1]}{{{found[2].strip('{}')}}}{{{found[3].strip('{}')}}}", text
    )


def _arguments_in_braces(found: list[str]) -> list[str]:
    """sqrt(x), 2^(x) and 2^-1 as LaTeX writes them."""
    found = re.sub(r"\^ (- [\w.]+|[\w.]+)", r"^ { \1 }", " ".join(found)).split()
    opened = []
    for at, token in enumerate(found):
        if token == "(":
            opened.append(at)
        elif token == ")" and opened:
            start = opened.pop()
            if start and found[start - 1] in ("^", "\\sqrt"):
                found[start], found[at] = "{", "}"
    return found

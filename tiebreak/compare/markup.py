"""Taking off what only affects how an answer looks: typography, Markdown and LaTeX dressing."""

import re
import unicodedata

TEXT = re.compile(r"\\(?:text(?:bf|it|rm|normal)?|mbox|mathrm) ?\{([^{}]{0,200})\}")

# Not NFKC, which would turn 2² into 22.
_TYPOGRAPHY = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("‘’“”‐‑–−⁄。µ٫٬", "''\"\"----/.μ.,", "\u00ad\u200b\ufeff"),
    **str.maketrans({"℃": "°C", "℉": "°F", "⩽": "≤", "⩾": "≥"}),
}
_DIGIT = re.compile(r"(?![0-9])\d")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")

_SIGNS = {
    sign: names.split()
    for sign, names in {
        "": "left right big Big bigl bigr Bigl Bigr bigg biggl biggr displaystyle textstyle",
        "≤": "le leq leqslant",
        "≥": "ge geq geqslant",
        "≠": "ne neq",
        "<": "lt",
        ">": "gt",
        "≈": "approx",
        "∈": "in",
        "∪": "cup",
        "±": "pm",
        "∞": "infty",
        "×": "times",
        "·": "cdot",
        "÷": "div",
        "π": "pi",
        "°": "degree",
        "|": "vert lvert rvert",
        "\\{": "lbrace",
        "\\}": "rbrace",
        "\\{\\}": "emptyset varnothing",
        "\\frac": "dfrac tfrac cfrac",
        "\\binom": "dbinom tbinom",
    }.items()
}
_COMMANDS = {name: sign for sign, names in _SIGNS.items() for name in names}
_COMMANDS |= {",": " ", ";": " ", ":": " ", " ": " ", "!": "", "%": "%", "quad": " ", "qquad": " "}
_COMMAND = re.compile(r"\\(q?quad|[A-Za-z]{1,20}|.)")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\^ ?(?:\\circ|\{ ?\\circ ?\})", "°"),
        (r"\\(?:text|mbox) ?\{ ?(,? ?(?:and|or)) ?\}", r" \1 "),
        (r"\\(?:mathrm|mathbf|textbf) ?\{([\d.,ei-]{1,40})\}", r"\1"),
        (r"\\operatorname ?\{([a-z]{2,8})\}", r"\\\1 "),
    )
]
_ESCAPED_TWICE = re.compile(r"\\(?=\\[a-z]{2})")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_LEAD_IN = re.compile(
    r"(?:the )?(?:final |correct )?answer(?: is:?|:) |(?:therefore|thus|hence),? ", re.IGNORECASE
)
_MATHS_WRAPPERS = (("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"))
_WRAPPERS = (*_MATHS_WRAPPERS, ("**", "**"), ("`", "`"), ('"', '"'), ("«", "»"), ("「", "」"))
_INLINE_MATHS = re.compile(r"(?<![\\\w])(?<!\d )\$([^$]{0,200}[^$\\])\$(?! ?\.?\d)")
_BRACKETED_MATHS = re.compile(r"(?<!\\)\\\((.{1,200}?)\\\)")
_MATHS_MARK = re.compile(r"\\[A-Za-z({\[]|[\^√π∞]|_\{|\b[a-z]_\d|sqrt ?\(|^\$[^$]{1,1000}\$")


def plain(answer: str) -> str:
    """The answer in one standard spelling, on one line, with nothing wrapped around it."""
    if not answer.isascii():
        answer = unicodedata.normalize("NFC", answer).translate(_TYPOGRAPHY)
        answer = _DIGIT.sub(lambda digit: str(int(digit[0])), answer)
        answer = _FRACTION.sub(_spell_fraction, answer)
        answer = _SUPERSCRIPT.sub(lambda run: f"^{{{run[0].translate(_SUPERSCRIPTS)}}}", answer)
        answer = answer.replace("∅", "\\{\\}")
    answer = " ".join(answer.replace("{,}", ",").split())
    if "\\" in answer:
        if "\\begin" not in answer:
            answer = _ESCAPED_TWICE.sub("", answer)
        answer = " ".join(_COMMAND.sub(_spell_command, _unboxed(answer)).split())
        for pattern, replacement in _REWRITES:
            answer = pattern.sub(replacement, answer)
        answer = _BRACKETED_MATHS.sub(r" \1 ", answer)
    answer = unwrapped(answer)
    if "$" in answer:
        answer = _INLINE_MATHS.sub(r" \1 ", answer).replace("\\$", "$")
    return " ".join(answer.replace("<=", "≤").replace(">=", "≥").split())


def unwrapped(answer: str) -> str:
    for _ in range(6):
        inner = _peeled(answer.strip())
        if inner == answer or not inner:
            break
        answer = inner
    return answer


def without_text_commands(answer: str) -> str:
    return " ".join(TEXT.sub(r" \1", answer).split()) if "\\" in answer else answer


def is_marked_as_maths(answer: str) -> bool:
    """Whether the answer uses notation that only mathematics does."""
    return bool(_MATHS_MARK.search(without_text_commands(answer)))


def _peeled(answer: str) -> str:
    if answer.endswith(".") and not answer.endswith(".."):
        return answer[:-1]
    if lead_in := _LEAD_IN.match(answer):
        return answer[lead_in.end() :]
    if text := TEXT.fullmatch(answer):
        return text[1]
    for opening, closing in _WRAPPERS:
        if answer.startswith(opening) and answer.endswith(closing):
            inner = answer[len(opening) : -len(closing)]
            if closing not in inner.replace("\\$", ""):
                return inner
    return answer


def _unboxed(answer: str) -> str:
    for box in reversed(list(_BOX.finditer(answer))[:20]):
        depth = 1
        for end in range(box.end(), len(answer)):
            depth += (answer[end] == "{") - (answer[end] == "}")
            if not depth:
                # The spaces keep the digits of neighbouring boxes apart.
                answer = f"{answer[: box.start()]} {answer[box.end() : end]} {answer[end + 1 :]}"
                break
    return answer


def _spell_command(command: re.Match[str]) -> str:
    return _COMMANDS.get(command[1], command[0])


def _spell_fraction(sign: re.Match[str]) -> str:
    top, bottom = unicodedata.normalize("NFKC", sign[0]).split("⁄")
    return f"\\frac{{{top}}}{{{bottom}}}"

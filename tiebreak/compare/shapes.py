"""Answers made of parts: lists, tuples, intervals, sets, matrices and relations."""

import json
import re
from typing import NamedTuple

from tiebreak.compare.markup import without_text_commands


class Group(NamedTuple):
    # Its brackets, such as "(]"; or what joins its items: ",", "and", "or", "∪", "matrix".
    kind: str
    items: list[str]
    ordered: bool = True


class Relation(NamedTuple):
    terms: list[str]
    signs: list[str]


class Named(NamedTuple):
    name: str
    value: str


_COMMA = r"(?<!\d),|,(?!\d{3}(?!\d))"  # but not one that may group thousands
_SEMICOLON = re.compile(";")
_ANY_COMMA = re.compile(",")
_LIST = re.compile(rf"(?:, ?|(?<=[ )\]}}]))(?:and|or)(?=[ (\[\\])|{_COMMA}|、")
_UNION = re.compile(r"∪|(?<=[)\]]) ?U ?(?=[(\[])")
_SIGN = re.compile("[=<>≤≥≠∈≈]")
_ENTRY_SEPARATORS = (re.compile("\n"), _SEMICOLON, re.compile(f"、|{_COMMA}"))
_BULLET = re.compile(r"^(?:[*•]|-(?= [^\W\d]))\s")
_BRACKET = re.compile(r"[(\[{]|[)\]}]")
_BRACKETED = re.compile(r"\\?([(\[{])(.*?)\\?([)\]}])")
_MATRIX = re.compile(r"\\begin\{([pb]matrix)\}((?:(?!\\begin).)*)\\end\{\1\}")
_VARIABLE = r"(?:[^\W\d_]{1,12}|\\[a-z]{2,10}(?:\{\w\})?)(?:_(?:\w|\{[\w+, -]{1,12}\}))?"
# A variable, a function's value, a length, or a ratio of two variables.
_NAME = re.compile(
    rf"{_VARIABLE}(?:\([\w, ]{{1,12}}\)| ?[:/] ?{_VARIABLE})?|\|{_VARIABLE}\|"
    rf"|\\frac\{{{_VARIABLE}\}}\{{{_VARIABLE}\}}"
)
_WORD = re.compile(r"(?<![\\A-Za-z])[^\W\d_]{3}")
_MIRROR = str.maketrans("<>≤≥", "><≥≤")


def entries(answer: str) -> list[str]:
    """The entries of a list field: a JSON array, or text with one delimited from the next."""
    if (items := json_items(answer)) is not None:
        return items
    answer = answer.strip()
    if (inside := _inside(answer)) and inside[0] in ("[]", "{}", "()"):
        answer = inside[1]
    # Only the strongest separator splits, so "Doe, Jo; Roe, Al" holds two names.
    splits = (_split(answer, separator)[0] for separator in _ENTRY_SEPARATORS)
    items = next((items for items in splits if len(items) > 1), [answer])
    items = [_BULLET.sub("", item) for item in items if item] or [answer]
    if len(items) > 1:
        items[-1] = items[-1].removeprefix("and ")
    return items


def json_items(answer: str) -> list[str] | None:
    if not answer.lstrip().startswith("["):
        return None
    try:
        items = json.loads(answer, parse_int=str, parse_float=str)
        return [
            item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, sort_keys=True)
            for item in items
        ]
    except (ValueError, RecursionError):
        return None


def group(answer: str) -> Group | None:
    if matrix := _MATRIX.fullmatch(answer):
        rows = [row.split("&") for row in matrix[2].strip().removesuffix("\\\\").split("\\\\")]
        if all(len(row) == 1 for row in rows):
            return Group("()", [row[0].strip() for row in rows])
        return Group("matrix", [f"[{'; '.join(row)}]" for row in rows])
    if '"' in answer and (items := json_items(answer)):
        return Group(",", items)
    if inside := _inside(answer):
        return _bracketed(*inside)
    if len(items := _split(answer, _SEMICOLON)[0]) > 1:
        return _listed(",", items)
    items, joints = _split(answer, _LIST)
    if joints:
        words = {joint.strip(", 、") for joint in joints} - {""}
        return _listed(words.pop() if words else ",", items) if len(words) < 2 else None
    if len(items := _split(answer, _UNION)[0]) > 1:
        return Group("∪", items, ordered=False) if not relation(answer) else None
    return _unpacked(answer)


def relation(answer: str) -> Relation | None:
    """An equation or inequality, with every inequality pointing the same way."""
    terms, signs = _split(answer, _SIGN)
    if not signs or not all(terms):
        return None
    if signs[-1] == "≈" and not (len(terms) == 2 and is_name(terms[0])):
        return Relation(terms[:-1], signs[:-1])  # The exact value is the answer.
    if set(signs) <= {">", "≥"}:
        return Relation(terms[::-1], [sign.translate(_MIRROR) for sign in reversed(signs)])
    return Relation(terms, signs)


def named(answer: str) -> Named | None:
    """`x = 5` as x and 5, and `1 < x ≤ 2` as x and the interval."""
    match relation(answer):
        case Relation([name, *values], ["=" | "∈" as sign, *rest]) if is_name(name):
            if set(rest) <= {"="} and (sign == "=" or group(values[0])):
                return _named(name, "=".join(values))
        case Relation([low, name, high], ["<" | "≤" as left, "<" | "≤" as right]) if is_name(name):
            return _interval(name, low, left, right, high)
        case Relation([left, right], ["<" | "≤" as sign]) if is_name(left) != is_name(right):
            if is_name(left):
                return _interval(left, "-∞", "<", sign, right)
            return _interval(right, left, sign, "<", "∞")
    return None


def is_name(term: str) -> bool:
    return term != "π" and bool(_NAME.fullmatch(without_text_commands(term)))


def _named(name: str, value: str) -> Named | None:
    name = re.sub("[{} ]", "", without_text_commands(name))
    # x = 2x + 1 is an equation still to be solved.
    is_solved = len(name) > 1 or name not in re.sub(r"\\?[A-Za-z]{3,}", "", value)
    return Named(name, value) if is_solved else None


def _interval(name: str, low: str, left: str, right: str, high: str) -> Named | None:
    if name.startswith("|"):  # |x| < 1 is not the interval up to 1.
        return None
    return _named(name, f"{'(' if left == '<' else '['}{low}, {high}{')' if right == '<' else ']'}")


def _bracketed(brackets: str, content: str) -> Group | None:
    items, joints = _split(content, _SEMICOLON)
    if not joints:
        items, joints = _split(content, _LIST if ", " in content else _ANY_COMMA)
    if any(joint not in ",;" for joint in joints):
        return None
    if brackets == "{}":
        return Group("{}", _both_signs([item for item in items if item]), ordered=False)
    return Group(brackets, items) if joints else None


def _listed(kind: str, items: list[str]) -> Group:
    """A list with no brackets, whose order counts unless it shows itself to be of solutions."""
    if any(_WORD.search(item) for item in items):
        return Group(kind, items)
    if any(sign in item for item in items for sign in "<>≤≥"):
        return Group("∪" if kind == "or" else kind, items, ordered=False)
    first = named(items[0])
    if first and not any("=" in item for item in items[1:]):
        items = [items[0], *(f"{first.name}={item}" for item in items[1:])]
    signed = _both_signs(items)
    names = {part.name if (part := named(item)) else None for item in signed}
    of_solutions = (
        kind == "or"
        or len(signed) > len(items)
        or (len(names) == 1 and None not in names)
        or all(map(_inside, items))
    )
    is_numeric = all(re.search(r"\d", item) for item in items)
    return Group("{}" if is_numeric and kind == "or" else kind, signed, ordered=not of_solutions)


def _unpacked(answer: str) -> Group | None:
    """`±2` as two solutions, and `(x, y) = (1, 2)` as two named values."""
    if len(signed := _both_signs([answer])) > 1:
        return Group(",", signed, ordered=False)
    match relation(answer):
        case Relation([left, right], ["="]):
            match group(left), group(right):
                case Group("()", names), Group("()", values) if len(names) == len(values):
                    return Group("()", [f"{n}={v}" for n, v in zip(names, values, strict=True)])
    return None


def _both_signs(items: list[str]) -> list[str]:
    return [
        item.replace("±", sign)
        for item in items
        for sign in ("+-" if item.count("±") == 1 and not re.search("[<>≤≥≠,]", item) else "±")
    ]


def _inside(answer: str) -> tuple[str, str] | None:
    """The brackets around the whole answer, and what they hold."""
    if not (found := _BRACKETED.fullmatch(answer)) or _depths(found[2]) is None:
        return None
    return found[1] + found[3], found[2]


def _split(text: str, separator: re.Pattern[str]) -> tuple[list[str], list[str]]:
    """The parts between separators that are outside all brackets, and those separators."""
    parts, joints, start = [], [], 0
    if separator.search(text) and (depths := _depths(text)) is not None:
        for found in separator.finditer(text):
            if not depths[found.start()]:
                parts.append(text[start : found.start()].strip())
                joints.append(found[0])
                start = found.end()
    return [*parts, text[start:].strip()], joints


def _depths(text: str) -> list[int] | None:
    """How deep in brackets each character is, if they balance. Any kind closes any other."""
    depths: list[int] = []
    depth = 0
    for bracket in _BRACKET.finditer(text):
        depths += [depth] * (bracket.end() - len(depths))
        depth += 1 if bracket[0] in "([{" else -1
        if depth < 0:
            return None
    return None if depth else depths + [0] * (len(text) - len(depths))

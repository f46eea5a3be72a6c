"""Which rule decides a pair of answers."""

import logging
import re
from collections import deque
from functools import lru_cache

from tiebreak.compare import expressions, shapes
from tiebreak.compare.dates import moment
from tiebreak.compare.markup import is_marked_as_maths, plain, unwrapped, without_text_commands
from tiebreak.compare.quantities import Quantity, bare_value, quantity, same_quantity
from tiebreak.compare.sandbox import Claim, TooHard, Unavailable, ask
from tiebreak.compare.shapes import Group, Relation
from tiebreak.compare.words import option_label, same_words, truth
from tiebreak.review.settings import AnswerField, AnswerType

MAX_LENGTH = 10_000
# For one pair: the characters read, counting a part each time it is compared, and the questions
# put to the maths process.
MAX_READING = 100_000
MAX_QUESTIONS = 64

_AUTO = AnswerField()
_INDENTED = re.compile(r"\n[ \t]")
_log = logging.getLogger(__name__)


def same(a: str, b: str, field: AnswerField = _AUTO) -> bool:
    """Whether two answers to `field` say the same thing. When in doubt, they differ."""
    a, b = a.strip(), b.strip()
    if not a or not b or a == b:
        return bool(a and b)
    if max(len(a), len(b)) > MAX_LENGTH:
        return False
    try:
        # Sorting the pair makes every rule symmetric.
        return _decide(min(a, b), max(a, b), field.type, field.choices, field.tolerance)
    except Unavailable as error:
        _log.warning("Two answers were taken to differ, because %s", error)
        return False


@lru_cache(maxsize=4096)
def _decide(a: str, b: str, kind: AnswerType, choices: tuple[str, ...], tolerance: float) -> bool:
    comparison = _Comparison(kind, choices, tolerance)
    try:
        if kind in ("list", "set"):
            return comparison.entries(shapes.entries(a), shapes.entries(b))
        return comparison.answers(a, b)
    except (TooHard, RecursionError):
        return False


class _Comparison:
    def __init__(self, kind: AnswerType, choices: tuple[str, ...], tolerance: float) -> None:
        self._kind = kind
        self._choices = {choice.strip().casefold() for choice in choices}
        self._tolerance = tolerance
        self._numeric = kind in ("number", "math")
        self._maths = False
        self._read = 0
        self._asked = 0

    def entries(self, left: list[str], right: list[str]) -> bool:
        if self._kind != "set":
            return len(left) == len(right) and all(map(self.answers, left, right))
        matched: set[str] = set()
        return self._covers(left, right, matched) and self._covers(
            [item for item in right if item not in matched], left, set()
        )

    def answers(self, a: str, b: str) -> bool:
        if a == b:
            return True
        self._spend(a, b)
        if self._choices and None not in (chosen := (self._choice(a), self._choice(b))):
            return chosen[0] == chosen[1]
        arrays = shapes.json_items(a), shapes.json_items(b)
        if arrays[0] is not None and arrays[1] is not None:
            return len(arrays[0]) == len(arrays[1]) and all(map(self.answers, arrays[0], arrays[1]))
        marked = is_marked_as_maths(a) or is_marked_as_maths(b)
        if not marked and (_INDENTED.search(a) or _INDENTED.search(b)):  # It may be code.
            return a.splitlines() == b.splitlines()
        self._maths = marked or self._kind == "math"
        a, b = plain(a), plain(b)
        if self._kind in ("text", "choice"):
            return bool(a) and same_words(without_text_commands(a), without_text_commands(b))
        return self._parts(a, b)

    def _covers(self, left: list[str], right: list[str], matched: set[str]) -> bool:
        """Whether each item on the left has a partner on the right, which joins `matched`."""
        others, exact = deque(sorted(set(right), key=_alphabetical)), set(right)
        for item in sorted(set(left) - exact, key=_alphabetical):
            # Both sides are sorted, so the likeliest partner follows the last one found.
            for _ in range(len(others)):
                others.rotate(-1)
                if self.answers(item, others[-1]):
                    matched.add(others[-1])
                    break
            else:
                return False
        return True

    def _choice(self, answer: str) -> str | None:
        spellings = (answer.strip(), plain(answer), option_label(plain(answer)) or "")
        return next(
            (text.casefold() for text in spellings if text.casefold() in self._choices), None
        )

    def _spend(self, a: str, b: str) -> None:
        self._read += len(a) + len(b) + 20
        if self._read > MAX_READING:
            raise TooHard

    def _parts(self, a: str, b: str) -> bool:
        self._spend(a, b)
        a, b = unwrapped(a), unwrapped(b)
        if a == b:
            return bool(a)
        if (verdict := self._values(a, b)) is not None:
            return verdict
        words = without_text_commands(a), without_text_commands(b)
        is_formula = self._maths and not expressions.has_words(words[0]) and not words[0].isalpha()
        if not is_formula and same_words(*words):
            return True
        if (verdict := self._shapes(a, b)) is not None:
            return verdict
        return self._expressions(a, b)

    def _values(self, a: str, b: str) -> bool | None:
        """The verdict, if both are numbers, or both dates, yes or no, or labels of options."""
        texts = without_text_commands(a), without_text_commands(b)
        readings = (
            [truth(text, self._kind == "boolean") for text in texts],
            [option_label(text if self._maths else text.lower()) for text in texts],
            [moment(text) for text in texts],
        )
        for left, right in readings:
            if left is not None and right is not None:
                return left == right
        if self._kind != "date" and (x := quantity(a)) and (y := quantity(b)):
            if same_quantity(x, y, self._tolerance, self._numeric):
                return True
            # What follows the number may instead be a variable, or the rest of a list.
            if all(side.unit or not side.unit_text for side in (x, y)):
                return False
        return None

    def _shapes(self, a: str, b: str) -> bool | None:
        """The verdict, if either answer has parts."""
        groups = shapes.group(a), shapes.group(b)
        if groups[0] and groups[1]:
            return self._groups(groups[0], groups[1])
        singles = "" if groups[0] else a, "" if groups[1] else b
        x, y = map(shapes.named, singles)
        if x and y and x.name == y.name:
            return self._parts(x.value, y.value)
        left, right = map(self._relation, singles)
        if left and right and left.signs and right.signs:
            return self._relations(left, right)
        if x or y:
            return self._parts(x.value if x else a, y.value if y else b)
        if any(side and not side.signs for side in (left, right)):
            return self._parts(_result(left, a), _result(right, b))
        return None

    def _relation(self, text: str) -> Relation | None:
        """A relation; or just the result, where it is arithmetic that checks out."""
        found = shapes.relation(text)
        if found and set(found.signs) == {"="} and quantity(result := found.terms[-1]):
            is_sum = not re.search(r"(?<![\\A-Za-z])[A-Za-z]", text)
            if is_sum and all(self._parts(term, result) for term in found.terms[:-1]):
                return Relation([result], [])
        return found

    def _groups(self, a: Group, b: Group) -> bool:
        if len(a.items) != len(b.items):
            return False
        names = [_distinct_names(side) for side in (a, b)]
        kinds = {a.kind, b.kind}
        if any(names) and kinds <= {",", "and", "()"}:
            # Named values pair up by name; against bare ones, only if they are in order already.
            if all(names):
                return self._in_any_order(a.items, b.items)
            in_order = all(side == sorted(side) for side in names)
            return in_order and all(map(self._parts, a.items, b.items))
        if any(names) or not (len(kinds) == 1 or kinds in ({",", "{}"}, {",", "and"})):
            return False
        if a.ordered and b.ordered:
            return all(map(self._parts, a.items, b.items))
        return self._in_any_order(a.items, b.items)

    def _in_any_order(self, left: list[str], right: list[str]) -> bool:
        right, unmatched = sorted(right), []
        for item in sorted(left):
            if item in right:
                right.remove(item)
            else:
                unmatched.append(item)
        for item in unmatched:
            partner = next((other for other in right if self._parts(item, other)), None)
            if partner is None:
                return False
            right.remove(partner)
        return True

    def _relations(self, a: Relation, b: Relation) -> bool:
        if a.signs != b.signs:
            return False
        if all(map(self._parts, a.terms, b.terms)):
            return True
        if a.signs not in (["="], ["≠"], ["<"], ["≤"]):
            return False
        sides = [expressions.latex(term) for term in (*a.terms, *b.terms)]
        if None in sides or not self._is_algebra("+".join(a.terms), "+".join(b.terms)):
            return False
        claim: Claim = "multiple" if a.signs[0] in "=≠" else "positive multiple"
        return self._ask(claim, "{} - ( {} )".format(*sides[:2]), "{} - ( {} )".format(*sides[2:]))

    def _expressions(self, a: str, b: str) -> bool:
        (a, left_unit), (b, right_unit) = expressions.without_unit(a), expressions.without_unit(b)
        if (left_unit and right_unit and left_unit != right_unit) or not self._is_algebra(a, b):
            return False
        numbers = quantity(a), quantity(b)
        has_words = expressions.has_words(a) or expressions.has_words(b)
        if not has_words and not all(numbers) and expressions.tokens(a) == expressions.tokens(b):
            return True
        if self._kind != "math" and expressions.may_be_a_label(a, b):
            return False
        left, right = _latex(a, numbers[0]), _latex(b, numbers[1])
        return left is not None and right is not None and self._ask("equal", left, right)

    def _is_algebra(self, a: str, b: str) -> bool:
        return self._maths or expressions.is_bare_algebra(a, b)

    def _ask(self, claim: Claim, left: str, right: str) -> bool:
        self._asked += 1
        if self._asked > MAX_QUESTIONS:
            raise TooHard
        return ask(claim, left, right, self._tolerance)


def _alphabetical(item: str) -> tuple[str, str]:
    return item.lower(), item


def _result(relation: Relation | None, text: str) -> str:
    return relation.terms[0] if relation and not relation.signs else text


def _distinct_names(group: Group) -> list[str]:
    """The names in `x = 1, y = 2`, or nothing unless each item has its own."""
    names = [part.name for item in group.items if "=" in item and (part := shapes.named(item))]
    return names if len(set(names)) == len(group.items) > 1 else []


def _latex(text: str, number: Quantity | None) -> str | None:
    if number and not number.unit_text and (value := bare_value(number)) is not None:
        return f"\\frac{{{value.numerator}}}{{{value.denominator}}}"
    return expressions.latex(text)

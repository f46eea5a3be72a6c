"""Short text, yes or no, and the labels of options."""

import re
from collections.abc import Iterator

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_SHORT_TRUTH = {
    **dict.fromkeys(("y", "t", "1", "correct"), True),
    **dict.fromkeys(("n", "f", "0", "incorrect"), False),
}
_LABEL = re.compile(r"(?:(?:option|choice) )?(?:\(([a-h])\)|\[([a-h])\]|([a-h])\)?)", re.IGNORECASE)

_LETTER = r"[^\W\d_]"
_OPERATORS = set("=<>≤≥≠+*×")
_CODE = re.compile(r"[_/\\@=^$<>{}\[\]]|\w[.(]\w|^[-.]")
_INITIALS = re.compile(rf"(?<!\S)(?:{_LETTER}\. ?){{1,6}}{_LETTER}(?:\.(?![^ ,])|$)")
_PUNCTUATION = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r" (?=[,;])", ""),
        # "No, change needed" is not "No change needed".
        (rf"(?<={_LETTER}{{2}})(?<!\bno)(?<!\bnot)(?<!\bnever), (?={_LETTER}{{2}})", " "),
        (rf"(?<={_LETTER}{{2}})(?:-| - )(?={_LETTER}{{3}})", " "),
        (rf"(?<={_LETTER}{{3}})-(?={_LETTER}{{2}})", " "),
        (r"(?<!\S)([^\W\d_]|mrs?|ms|dr|st|jr|sr|inc|ltd|co|corp|vs)\.(?= )", r"\1"),
        (rf"(?<={_LETTER}{{3}})!$", ""),
        (rf'(?<!\S)"({_LETTER}[\w ]{{0,80}})"(?!\S)', r"\1"),
        (r" & ", " and "),
        (r"^(?:around|about|roughly|approx\.?) (?=\d)", "approximately "),
    )
]
# A capital A may be a name, as in "A minor", and "a few" is not "few".
_ARTICLE = re.compile(r"^(?:a|[Aa]n) (?!few|little|and |or )(?=[^\W\d_]{3})|(?<!\S)(?i:the) (?=\w)")
_OPENING = re.compile(
    r"(?:in|on|at) (?=(?:the|an?) )|(?:dr|prof|professor|sir)\.? (?=\S+ \S)", re.IGNORECASE
)
_GLOSS = re.compile(r"([\w ]{1,100}) \(([A-Z]{2,8})\)")
_INITIAL = re.compile(r"[A-Z]\.")


def truth(answer: str, expected: bool) -> bool | None:
    """What a yes or a no says. Where one is `expected`, it may be as short as `Y` or `1`."""
    word = answer.lower().removesuffix("!")
    return _TRUTH.get(word, _SHORT_TRUTH.get(word) if expected else None)


def option_label(answer: str) -> str | None:
    label = _LABEL.fullmatch(answer)
    return "".join(label.groups("")) if label else None


def same_words(a: str, b: str) -> bool:
    """Whether the same words stand in the same order. Accents, signs and symbols all count."""
    if _same_phrase(a, b):
        return True
    return any(_same_phrase(short, y) for x, y in ((a, b), (b, a)) for short in _shortened(x, y))


def _shortened(answer: str, other: str) -> Iterator[str]:
    """The answer without words that add nothing, each of which only one side may leave out."""
    if opening := _OPENING.match(answer):
        yield answer[opening.end() :]
    if (gloss := _GLOSS.fullmatch(answer)) and _abbreviates(gloss[2], gloss[1]):
        yield from gloss.groups()
    names, others = answer.split(), other.replace(".", ". ").split()
    if len(names) == len(others) > 2 and any(map(_INITIAL.fullmatch, others[:-1])):
        given = zip(names[:-1], others, strict=False)
        initials = (f"{name[0]}." if _INITIAL.fullmatch(theirs) else name for name, theirs in given)
        if all(name.isalpha() or _INITIAL.fullmatch(name) for name in names):
            yield " ".join([*initials, names[-1]])


def _abbreviates(letters: str, name: str) -> bool:
    """Whether the letters are in the name, in order, with the first of each main word."""
    initials = "".join(word[0] for word in name.lower().split() if len(word) > 3)
    letters = letters.lower()
    return len(initials) > 1 and _is_within(initials, letters) and _is_within(letters, name.lower())


def _is_within(letters: str, text: str) -> bool:
    rest = iter(text)
    return all(letter in rest for letter in letters)


def _same_phrase(a: str, b: str) -> bool:
    left, right = _words(a), _words(b)
    if len(left) != len(right):
        return False
    if not _OPERATORS.isdisjoint(left):
        return left == right
    return all(
        x == y or (x.lower() == y.lower() and not _case_matters(x, y, before, len(left) == 1))
        for x, y, before in zip(left, right, ["", *left], strict=False)
    )


def _words(answer: str) -> list[str]:
    if not answer.isalnum():
        answer = _INITIALS.sub(lambda initials: re.sub("[. ]", "", initials[0]), answer)
        for pattern, replacement in _PUNCTUATION:
            answer = pattern.sub(replacement, answer)
    return _ARTICLE.sub("", answer).split()


def _case_matters(x: str, y: str, before: str, alone: bool) -> bool:
    letters = sum(map(str.isalpha, x))
    if _CODE.search(x):
        return True
    if letters <= 3 and (before[-1:].isdigit() or x[0].isdigit()):  # 5 mg, 5 Mg
        return True
    if alone and letters <= 2 and x.isalpha():  # Aa, aa
        return True
    if any(not (word.islower() or word.isupper() or word.istitle()) for word in (x, y)):
        # getUser is not getuser, but "paul mccartney" is only a name in lower case.
        return alone or letters <= 4
    return letters <= 3 and not (x.islower() or y.islower())  # CO, Co

"""Which rule decides a pair of answers."""

from tiebreak.review.settings import AnswerField

_AUTO = AnswerField()


def same(a: str, b: str, field: AnswerField = _AUTO) -> bool:
    """Whether two answers to `field` say the same thing."""
    a, b = " ".join(a.split()), " ".join(b.split())
    return bool(a) and a == b

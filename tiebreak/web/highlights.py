"""Cutting a text into plain and quoted pieces, for a template to mark up."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from zlib import crc32

from tiebreak.review.text import plain_text

# Where quotes overlap, the first of these kinds gives the colour.
KINDS = ("confirmed", "open", "support", "dismissed")


@dataclass(frozen=True, slots=True)
class Quote:
    text: str
    kind: str
    label: str


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    kind: str | None
    # The anchors of the quotes that start with this piece, and the labels of those that end.
    anchors: list[str]
    labels: list[str]


def anchor(quote: str) -> str:
    return f"quote-{crc32(quote.encode()):x}"


def pieces(text: str, quotes: Sequence[Quote]) -> list[Piece]:
    """They join up to the text. A quote is marked where it first occurs."""
    source = _Source(text)
    spans = [(*span, quote) for quote in quotes if (span := source.find(quote.text))]
    cuts = sorted({0, len(text), *(edge for span in spans for edge in span[:2])})
    result = []
    for left, right in pairwise(cuts):
        over = [(end, quote) for start, end, quote in spans if start <= left < end]
        kind = min((quote.kind for _, quote in over), key=KINDS.index, default=None)
        labels = [quote.label for end, quote in over if end == right and quote.label]
        anchors = {anchor(quote.text) for start, _, quote in spans if start == left}
        result.append(Piece(text[left:right], kind, sorted(anchors), list(dict.fromkeys(labels))))
    return result


class _Source:
    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, quote: str) -> tuple[int, int] | None:
        """Exactly if possible. Else as loosely as quotes are checked, widened to whole words."""
        if not (wanted := plain_text(quote)):
            return None
        if (start := self._text.find(quote)) >= 0:
            return start, start + len(quote)
        folded, offsets, spans = self._words
        if (start := folded.find(wanted)) < 0:
            return None
        first, last = (bisect_right(offsets, at) - 1 for at in (start, start + len(wanted) - 1))
        return spans[first][0], spans[last][1]

    @cached_property
    def _words(self) -> tuple[str, list[int], list[tuple[int, int]]]:
        """The folded text, where each word starts in it, and where each word really is."""
        fold, words, spans = cache(plain_text), [], []
        for match in re.finditer(r"\S+", self._text):
            if word := fold(match[0]):
                words.append(word)
                spans.append(match.span())
        offsets = list(accumulate((len(word) + 1 for word in words), initial=0))
        return " ".join(words), offsets, spans

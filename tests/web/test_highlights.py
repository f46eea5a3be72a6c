from hypothesis import given
from hypothesis import strategies as st

from tiebreak.review.text import holds_quote, plain_text
from tiebreak.web.highlights import Quote, pieces

TEXTS = st.text("ab ’'\n\u00a0\u00adﬁ<é", max_size=30)


def marked(text, *quotes):
    return [(piece.text, piece.kind, piece.labels) for piece in pieces(text, quotes) if piece.kind]


def test_a_quote_is_found_despite_typography_and_line_breaks():
    quote = Quote("we'll fix it - soon", "open", "F1")
    assert marked("Yes, we’ll ﬁx\r\n it – soon enough.", quote) == [
        ("we’ll ﬁx\r\n it – soon", "open", ["F1"])
    ]


def test_where_quotes_overlap_a_confirmed_one_shows():
    quotes = Quote("one two", "dismissed", "F1"), Quote("two three", "confirmed", "F2")
    assert marked("one two three", *quotes) == [
        ("one ", "dismissed", []),
        ("two", "confirmed", ["F1"]),
        (" three", "confirmed", ["F2"]),
    ]


@given(TEXTS, TEXTS, TEXTS, st.booleans())
def test_the_text_is_kept_and_whatever_passes_the_quote_check_is_marked(left, quote, right, is_in):
    text = left + (plain_text(quote) if is_in else "") + right
    cut = pieces(text, [Quote(quote, "open", "F1")])

    assert "".join(piece.text for piece in cut) == text
    shown = "".join(piece.text for piece in cut if piece.kind)
    assert bool(shown) == bool(plain_text(quote) and holds_quote(text, quote))
    assert not shown or holds_quote(shown, quote)

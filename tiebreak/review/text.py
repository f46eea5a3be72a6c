"""Keeping other people's text as text: delimiting it, and checking quotes from it."""

import re
import unicodedata
from hashlib import blake2b

_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\u00ad\u200b")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def delimit(label: str, text: str) -> str:
    """Wrap text, unchanged, in tags that it cannot close: they carry its own hash."""
    mark = blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
    return f"<{label}-{mark}>\n{text}\n</{label}-{mark}>"


def holds_quote(source: str, quote: str) -> bool:
    """Whether the quote is in the source, apart from spacing and the style of quotes and dashes."""
    return quote in source or plain_text(quote) in plain_text(source)


def storable(text: str) -> str:
    """Replace the two things that Postgres cannot hold: NUL and half a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def plain_text(text: str) -> str:
    """The form in which quotes are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).split())

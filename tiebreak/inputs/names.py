"""The column names that are recognised, whatever their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from tiebreak.inputs.options import InputOptions
from tiebreak.inputs.rows import TEXT
from tiebreak.review.errors import InputError

# For each field, groups of folded names. A match in an earlier group wins; two in one are a tie.
Groups = Sequence[Sequence[str]]

_ASKING = ("query", "problem", "input", "instruction", "userinput", "userprompt", "questiontext")
QUESTION: Groups = (("question",), ("prompt",), _ASKING, ("questions", "prompts", "inputs"))
PROMPT: Groups = (QUESTION[1], QUESTION[0], *QUESTION[2:])
OUTPUT: Groups = (
    ("output",),
    (
        *("response", "completion", "prediction", "generation", "generatedtext", "actualoutput"),
        *("modeloutput", "modelresponse", "modelanswer", "llmoutput", "llmresponse"),
    ),
)
REFERENCE: Groups = (
    ("reference",),
    (
        *("groundtruth", "gold", "goldanswer", "referenceanswer", "correctanswer", "ideal"),
        *("expected", "expectedanswer", "expectedoutput"),
    ),
)
# These often hold something else, so they are the reference only when nothing else claims them.
LIKELY_REFERENCE: Groups = (("answer",), ("target",))
ANSWER: Groups = (("answer",),)
CONTEXT: Groups = (("context",), ("contexts",))
CHAT: Groups = (("messages",), ("conversation", "conversations"))
ID: Groups = (("id",),)
PLAIN: Groups = ((TEXT,),)
# Never sent unasked, though an item often makes no sense without them.
SUPPORTING: Groups = (
    ("choices", "options", "passage", "document", "system", "retrievedcontexts", *_ASKING),
)

KNOWN = frozenset(
    name
    for groups in (QUESTION, OUTPUT, REFERENCE, ANSWER, CONTEXT, CHAT, ID, PLAIN)
    for group in groups
    for name in group
)
BRACED = re.compile(r"\{([^{}\n]+)\}")
_FILLER = re.compile(r"[\s_:*\-\u200b\ufeff]+")


def fold(name: str) -> str:
    return _FILLER.sub("", unicodedata.normalize("NFKC", name)).casefold()


def expected_names(options: InputOptions) -> frozenset[str]:
    """The folded names that mark a row as the header."""
    named = (options.question, options.output, options.prompt, options.reference)
    places = BRACED.findall(options.template or "")
    return KNOWN | {fold(name) for name in (*named, *options.id, *options.context, *places) if name}


def matching(groups: Groups, columns: Iterable[str]) -> list[str]:
    """The columns in the first group that has any."""
    folded = {column: fold(column) for column in columns}
    for group in groups:
        if found := [column for column, name in folded.items() if name in group]:
            return found
    return []


def find(name: str, columns: Sequence[str]) -> str | None:
    """The column that the user means by this name."""
    if name in columns:
        return name
    found = matching([[fold(name)]], columns)
    if len(found) > 1:
        raise InputError(f"{name!r} could be any of {listed(found)}. Write the name exactly.")
    return found[0] if found else None


def listed(names: Sequence[str], most: int = 40) -> str:
    shown = ", ".join(repr(name[:80]) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown

"""One row into one item."""

from typing import Any

from tiebreak.inputs.chat import as_prompt, as_reply, read_turns, split_at_reply, transcript
from tiebreak.inputs.layout import Layout
from tiebreak.inputs.rows import Row, RowError
from tiebreak.inputs.values import as_json, as_text
from tiebreak.review.items import Item, ItemKind


class RowBuilder:
    def __init__(self, layout: Layout, columns: list[str]) -> None:
        self.kind = layout.kind
        self.mapping = layout.mapping
        self.has_ids = any(layout.id)
        self.columns: list[str] = []
        self._layout = layout
        self._known: set[str] = set()
        # Each metadata column's key in a row, and its storable name.
        self._kept: dict[str, str] = {}
        self._keep(columns)

    def id(self, row: Row, number: int) -> str:
        columns = self._layout.id
        if len(columns) == 1 and columns[0]:
            return as_text(row.get(columns[0])).strip() or str(number)
        parts = [as_text(row.get(column)).strip() if column else str(number) for column in columns]
        # Escaped, so that different parts never make the same id.
        return "/".join(p.replace("\\", "\\\\").replace("/", "\\/") for p in parts) or str(number)

    def fill(self, item: Item, row: Row) -> None:
        layout = self._layout
        if not self._known.issuperset(row):
            new = [column for column in row if column not in self._known]
            layout.add_columns(new)
            self.mapping.update(layout.mapping)
            self._keep(new)
        kept = self._kept
        for column in row:
            if column in kept:
                item.metadata[kept[column]] = as_json(row[column])
        if layout.reference:
            item.reference = as_text(row.get(layout.reference)) or None
        if layout.context:
            item.context = _context(row, layout.context)
        if layout.chat:
            self._fill_chat(item, row.get(layout.chat))
        elif self.kind == "output":
            self._fill_output(item, row)
        elif layout.template:
            item.question = layout.template.fill(row)
        elif layout.asked:
            item.question = as_prompt(row.get(layout.asked))

    def _fill_output(self, item: Item, row: Row) -> None:
        layout = self._layout
        templated = layout.template.fill(row) if layout.template else None
        if not layout.output:
            item.output = templated
        elif layout.output in row:
            item.output, item.prompt = as_reply(row[layout.output]), templated or None
        else:
            raise RowError(f"it has no {layout.output!r}")
        if layout.asked:
            item.prompt = as_prompt(row.get(layout.asked)) or None

    def _fill_chat(self, item: Item, messages: object) -> None:
        turns = read_turns(messages)
        before, reply = split_at_reply(turns)
        if self.kind == "output":
            if reply is None:
                raise RowError("its messages have no assistant turn to audit")
            item.prompt, item.output = before or None, reply
        elif turns[-1].role == "assistant":
            item.question, item.reference = before, item.reference or reply or None
        else:
            item.question = transcript(turns)

    def _keep(self, columns: list[str]) -> None:
        consumed = self._layout.consumed
        self._known.update(columns)
        kept = {column: as_text(column) for column in columns if column not in consumed}
        self._kept |= kept
        self.columns += kept.values()


class ItemBuilder:
    """Copies the caller's own items, which need the same care as any row."""

    has_ids = True

    def __init__(self, kind: ItemKind) -> None:
        self.kind = kind
        self.mapping: dict[str, str] = {}
        self.columns: list[str] = []

    def id(self, given: Any, number: int) -> str:
        return as_text(given.id).strip() or str(number)

    def fill(self, item: Item, given: Any) -> None:
        item.metadata = as_json(given.metadata)
        self.columns += [column for column in item.metadata if column not in self.columns]
        item.context = as_text(given.context) or None
        item.reference = as_text(given.reference) or None
        if self.kind == "question":
            item.question = as_text(given.question or given.prompt)
        else:
            item.prompt = as_text(given.prompt or given.question) or None
            item.output = as_text(given.output)
        if given.problem:
            raise RowError(as_text(given.problem))
        if self.kind == "output" and given.output is None:
            raise RowError("it has no output")


def _context(row: Row, columns: list[str]) -> str | None:
    texts = {column: _passages(row.get(column)) for column in columns}
    parts = [
        text if len(columns) == 1 else f"{as_text(column)}:\n{text}"
        for column, text in texts.items()
        if text.strip()
    ]
    return "\n\n".join(parts) or None


def _passages(value: object) -> str:
    if isinstance(value, list) and all(type(part) is str for part in value):
        return as_text("\n\n".join(value))
    return as_prompt(value)

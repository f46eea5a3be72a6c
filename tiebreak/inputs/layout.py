"""Which column feeds which field of an item."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from tiebreak.inputs import names
from tiebreak.inputs.chat import read_turns, split_at_reply
from tiebreak.inputs.names import Groups, find, listed, matching
from tiebreak.inputs.options import ROW_NUMBER, InputOptions
from tiebreak.inputs.rows import Row, RowError
from tiebreak.inputs.template import Template
from tiebreak.review.errors import InputError
from tiebreak.review.items import ItemKind


class Layout:
    """The user's choices first, then recognised names. A tie is an error, never a guess."""

    def __init__(
        self,
        columns: Sequence[str],
        sample: Sequence[Row],
        options: InputOptions,
        kind: ItemKind | None,
    ) -> None:
        self._columns = list(columns)
        self._sample = sample
        # `asked` is the question, or beside an output its prompt.
        self.asked = self._named("--question", options.question)
        if options.prompt:
            if self.asked:
                raise InputError("Give --question or --prompt, not both.")
            self.asked = self._named("--prompt", options.prompt)
        self.output = self._named("--output", options.output)
        self.reference = self._named("--reference", options.reference)
        self.context = self._several("--context", options.context)
        self.template = Template(options.template, columns) if options.template else None
        # None stands for the row number.
        self.id = self._id(options.id)
        self.chat: str | None = None

        self._guard_reference()
        self.kind: ItemKind = kind or self._infer_kind(options)
        if self.kind == "output":
            self._place_output()
        else:
            self._place_question()
        self._place_extras()

    @property
    def mapping(self) -> dict[str, str]:
        """Our field, and where it comes from."""
        templated = f"template of {', '.join(self.template.columns)}" if self.template else None
        asked, output = self.asked or self.chat, self.output or self.chat
        if self.kind == "output" and not output:
            output = templated
        else:
            asked = templated or asked
        fields = {
            "id": ", ".join(column or "row number" for column in self.id or [None]),
            "prompt" if self.kind == "output" else "question": asked,
            "output": output if self.kind == "output" else None,
            "context": ", ".join(self.context),
            "reference": self.reference,
        }
        return {field: source for field, source in fields.items() if source}

    @property
    def consumed(self) -> set[str | None]:
        """The columns that an item holds whole in a field. All others are its metadata."""
        alone = [group[0] for group in (self.id, self.context) if len(group) == 1]
        return {self.asked, self.output, self.chat, self.reference, *alone}

    @property
    def overlooked(self) -> list[str]:
        """Columns that no model will see, but look as if one should."""
        return self._free(names.SUPPORTING)

    def add_columns(self, columns: Sequence[str]) -> None:
        """In JSON, an optional field may first appear far into the file."""
        self._columns += columns
        self._place_extras()

    def _named(self, flag: str, name: str | None) -> str | None:
        if not name:
            return None
        return find(name, self._columns) or self._refuse(f"{flag} {name!r} names no column.")

    def _several(self, flag: str, given: Sequence[str]) -> list[str]:
        found = (self._named(flag, name) for name in self._split(given))
        return list(dict.fromkeys(filter(None, found)))

    def _split(self, given: Sequence[str]) -> list[str]:
        """`a,b` is two columns, unless one has that name."""
        groups = ([name] if find(name, self._columns) else name.split(",") for name in given)
        return [name.strip() for group in groups for name in group if name.strip()]

    def _id(self, given: Sequence[str]) -> list[str | None]:
        if not given:
            found = matching(names.ID, self._columns)
            return ["id"] if "id" in found else [*found[:1]]
        return [
            find(name, self._columns) if name == ROW_NUMBER else self._named("--id", name)
            for name in self._split(given)
        ]

    @property
    def _shown(self) -> set[str | None]:
        places = self.template.columns if self.template else ()
        return {self.asked, self.output, self.chat, *self.context, *places}

    def _free(self, groups: Groups) -> list[str]:
        taken = self._shown | {self.reference}
        return matching(groups, (column for column in self._columns if column not in taken))

    def _one(self, flag: str, groups: Groups) -> str | None:
        found = self._free(groups)
        if len(found) > 1:
            joined = ", or join them with --template" if flag in ("--question", "--prompt") else ""
            self._refuse(
                f"The {flag[2:]} could be any of {listed(found)}. "
                f"Choose one, as in {flag} {shlex.quote(found[0])}{joined}."
            )
        return found[0] if found else None

    def _guard_reference(self) -> None:
        # Naming a column with --output makes it the thing under audit, whatever it is called.
        others = [column for column in self._columns if column != self.output]
        gold = [self.reference] if self.reference else matching(names.REFERENCE, others)
        if leaked := [column for column in gold if column in self._shown]:
            raise InputError(
                f"{leaked[0]!r} is the reference answer, which no model may see. Leave it out of "
                "--template, --context, --question, --prompt and --output. If it holds something "
                "else, rename it, or name the true one with --reference."
            )

    def _infer_kind(self, options: InputOptions) -> ItemKind:
        if options.output or options.prompt:
            return "output"
        if options.question or options.template:
            return "question"
        if self._free(names.OUTPUT):
            return "output"
        if chat := self._chat_column():
            return (
                "output" if any(_has_reply(row.get(chat)) for row in self._sample) else "question"
            )
        if answer := self._free(names.ANSWER):
            if self.reference or self._free(names.REFERENCE):
                return "output"
            name = shlex.quote(answer[0])
            self._refuse(
                f"{answer[0]!r} could be an output to audit (say --output {name}) "
                f"or the right answer, kept from the models (say --reference {name})."
            )
        return "question"

    def _chat_column(self) -> str | None:
        if self.asked or self.template:
            return None
        found = self._free(names.CHAT)
        # Beside a question of its own, a transcript is just another column.
        return found[0] if found and not self._free(names.QUESTION[:1]) else None

    def _place_question(self) -> None:
        if self.output:
            raise InputError(
                "--output names text to audit, but this strategy answers questions. "
                "Drop one of the two, or use --strategy panel."
            )
        if self.template:
            if self.asked:
                raise InputError("--template makes the question, so leave out --question.")
            return
        self.chat = self._chat_column()
        if not (self.asked or self.chat):
            self.asked = self._one("--question", (*names.QUESTION, *names.PLAIN)) or self._refuse(
                "No column is named like a question or an output. Name one with --question COLUMN "
                "or --output COLUMN, or build the question with --template."
            )

    def _place_output(self) -> None:
        self.output = self.output or self._one("--output", names.OUTPUT)
        if not (self.output or self.template):
            self.chat = self._chat_column()
            if not self.chat:
                self.output = self._one("--output", (*names.ANSWER, *names.PLAIN)) or self._refuse(
                    "No column is named like an output to audit. Name one with --output COLUMN."
                )
        if self.template and self.output and self.asked:
            raise InputError("Beside an output, --template makes the prompt: leave out --prompt.")

    def _place_extras(self) -> None:
        has_prompt = self.asked or self.chat or (self.template and self.output)
        if self.kind == "output" and not has_prompt:
            self.asked = self._one("--prompt", (*names.PROMPT, *names.CHAT))
        self.context = self.context or self._free(names.CONTEXT)[:1]
        self.reference = self.reference or self._one(
            "--reference", (*names.REFERENCE, *names.LIKELY_REFERENCE)
        )

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{reason} The columns are {listed(self._columns)}.")


def _has_reply(messages: object) -> bool:
    with suppress(RowError):
        return split_at_reply(read_turns(messages))[1] is not None
    return False

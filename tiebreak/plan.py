"""A job that has been read, checked and priced, and of which nothing is stored yet."""

import random
import secrets
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from itertools import islice

import orjson

from tiebreak.estimate import Estimate, estimate
from tiebreak.inputs import Source, read_items
from tiebreak.models.jobs import ItemRow, NewJob, item_row
from tiebreak.options import JobOptions
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.presets import preset_roles
from tiebreak.review.replay import has_samples
from tiebreak.review.settings import Provider, split_model
from tiebreak.review.text import storable

CONFIRM_ABOVE_USD = Decimal(25)
_CHUNK_ITEMS = 2_000
_CHUNK_BYTES = 2_000_000


class Plan:
    def __init__(self, source: Source, options: JobOptions, keys: Collection[Provider]) -> None:
        dataset = read_items(source, options.input, options.kind)
        self.settings = options.settings(dataset.kind, keys)
        self.max_cost = options.submission.max_cost
        self.total = 0
        self.sampled_from: int | None = None
        self._bytes = 0
        self._hash = blake2b(self.settings.mode.encode(), digest_size=16)
        # On disk, so that a million items are checked in full before any is stored.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

        items: Iterable[Item] = dataset
        if self.settings.mode == "replayed":
            items = map(_replayable, items)
        if size := options.submission.sample:
            items, self.sampled_from = _sample(items, size, self.settings.seed)
        self._keep(iter(items))

        self.name = dataset.name
        # Which of the user's columns became which field, and anything else worth telling them.
        self.mapping = dataset.mapping
        self.notes = dataset.notes
        if self.settings.mode == "replayed":
            self.notes.append("Recorded answers are labelled and priced as the job's own models.")
        self.metadata_columns = list(dataset.columns)
        if self.max_cost and (unpriced := self.estimate.unpriced_models):
            raise InputError(
                f"A cap needs prices, and {unpriced[0]} has no known price. Give one in dollars "
                f"for a million tokens: --price {unpriced[0]}=INPUT,OUTPUT"
            )

    @property
    def items_digest(self) -> str:
        return self._hash.hexdigest()

    @property
    def digest(self) -> str:
        settings = blake2b(self.settings.model_dump_json().encode(), digest_size=16)
        return self.items_digest + settings.hexdigest()

    @cached_property
    def estimate(self) -> Estimate:
        return estimate(self.settings, self.total, self._bytes // self.total)

    def alternatives(self) -> dict[str, Estimate]:
        """The cheaper ways to run it, by flag."""
        settings, changes = self.settings, dict[str, dict[str, object]]()
        if not settings.batch and settings.providers == {"anthropic"}:
            changes["--batch"] = {"batch": True}
        if "anthropic" in settings.providers:
            changes["--preset economy"] = {"roles": preset_roles(settings, "economy", ())}
        estimates = {
            flag: estimate(
                settings.model_copy(update=change), self.total, self._bytes // self.total
            )
            for flag, change in changes.items()
        }
        return {flag: e for flag, e in estimates.items() if e.presumed < self.estimate.presumed}

    @property
    def needs_confirmation(self) -> bool:
        unbounded = self.settings.mode == "live" and self.max_cost is None
        return unbounded and self.estimate.presumed > CONFIRM_ABOVE_USD

    @property
    def readers(self) -> dict[Provider, list[str]]:
        """Who will see the text: each provider, with the roles that it serves."""
        readers: dict[Provider, list[str]] = {}
        for role in self.settings.role_names:
            readers.setdefault(split_model(self.settings.model_for(role))[0], []).append(role)
        return readers

    def new_job(self, name: str | None, idempotency_key: str | None) -> NewJob:
        return NewJob(
            # A letter first, so that nothing mistakes the id for a number.
            id="j" + secrets.token_hex(5),
            name=storable(name or self.name),
            settings=self.settings.model_dump(mode="json"),
            metadata_columns=self.metadata_columns,
            digest=self.digest,
            idempotency_key=idempotency_key,
            total=self.total,
            sampled_from=self.sampled_from,
            max_cost=self.max_cost,
            item_ceiling=self.estimate.item_ceiling,
        )

    def rows(self) -> Iterator[ItemRow]:
        self._spool.seek(0)
        for line in self._spool:
            yield from orjson.loads(line)

    def _keep(self, items: Iterator[Item]) -> None:
        rows, size = [], 0
        for item in items:
            rows.append(row := item_row(item))
            self._bytes += (read := item.size)
            size += read + len(row[-2] or "")
            if len(rows) == _CHUNK_ITEMS or size > _CHUNK_BYTES:
                self._write(rows)
                rows, size = [], 0
        self._write(rows)

    def _write(self, rows: list[ItemRow]) -> None:
        line = orjson.dumps(rows, option=orjson.OPT_APPEND_NEWLINE)
        self._spool.write(line)
        self._hash.update(line)
        self.total += len(rows)


def _replayable(item: Item) -> Item:
    if not (item.problem or has_samples(item.metadata)):
        raise InputError(
            f"--replay needs recorded answers, and item {item.id!r} has none. "
            'Give each item `samples`: a list such as [{"answer": "4"}, {"answer": "5"}].'
        )
    return item


def _sample(items: Iterable[Item], size: int, seed: int) -> tuple[list[Item], int]:
    """A random choice, in input order, and the number that it was drawn from."""
    draw, numbered = random.Random(seed), enumerate(items)
    kept = list(islice(numbered, size))
    seen = len(kept)
    for entry in numbered:
        seen += 1
        if (slot := draw.randrange(seen)) < size:
            kept[slot] = entry
    return [item for _, item in sorted(kept, key=lambda entry: entry[0])], seen

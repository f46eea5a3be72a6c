"""The schema. Triggers and views are in the migrations.

The large tables are written once or twice a row. Whatever changes while work is under way lives in
`open_items` and `open_calls`, which stay as small as the window however large the job is.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    MetaData,
    Numeric,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB

metadata = MetaData()

_Key = Text(collation="C")
_Time = DateTime(timezone=True)
TOKEN_CLASSES = (
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "thinking_tokens",
)


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def _job_key() -> Column[str]:
    return Column("job_id", _Key, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


def _call_key() -> Column[int]:
    owner = ForeignKey("calls.id", ondelete="CASCADE")
    return Column("call_id", BigInteger, owner, primary_key=True)


def _item_link(*, primary_key: bool = False) -> tuple[Any, ...]:
    return (
        Column("job_id", _Key, nullable=False, primary_key=primary_key),
        Column("position", Integer, nullable=False, primary_key=primary_key),
        ForeignKeyConstraint(
            ["job_id", "position"], ["items.job_id", "items.position"], ondelete="CASCADE"
        ),
    )


jobs = Table(
    "jobs",
    metadata,
    Column("id", _Key, primary_key=True),
    _required("name", Text),
    _required("settings", JSONB),
    _required("metadata_columns", JSONB),
    # Of the items and the settings: the same command again continues an unfinished job.
    _required("digest", _Key),
    Column("idempotency_key", _Key, unique=True),
    _required("state", Text, "running"),
    Column("reason", Text),
    _required("resumes", Integer, "0"),
    # Set once a model has refused to justify its answers.
    _required("plain", Boolean, "false"),
    _required("total", Integer),
    # The size of the file that a pilot was drawn from.
    Column("sampled_from", Integer),
    _required("started", Integer, "0"),
    _required("open", Integer, "0"),
    _required("requeued", Integer, "0"),
    Column("max_cost", Numeric),
    # The most that an average item can cost. Under a cap, it sizes the window.
    Column("item_ceiling", Numeric),
    _required("created_at", _Time, func.now()),
    Column("finished_at", _Time),
    CheckConstraint("state IN ('running', 'paused', 'done', 'cancelled')", "job_state"),
    CheckConstraint("(finished_at IS NULL) = (state IN ('running', 'paused'))", "job_finish"),
    CheckConstraint("started BETWEEN 0 AND total AND open >= 0 AND requeued >= 0", "job_counts"),
    CheckConstraint("max_cost IS NULL OR item_ceiling IS NOT NULL", "job_cap_has_prices"),
    Index("jobs_running", "id", postgresql_where=text("state = 'running'")),
)

items = Table(
    "items",
    metadata,
    _job_key(),
    Column("position", Integer, primary_key=True),
    _required("id", _Key),
    Column("question", Text),
    Column("output", Text),
    Column("prompt", Text),
    Column("context", Text),
    Column("reference", Text),
    # Not JSONB, which would reorder the user's keys.
    _required("metadata", JSON),
    Column("problem", Text),
    # Not led by the job: the planner takes a new job for one row, and would scan it all by this.
    UniqueConstraint("id", "job_id", name="items_id"),
)

open_items = Table(
    "open_items",
    metadata,
    *_item_link(primary_key=True),
    # Changed by every advance, so that of two that read the same calls only one writes.
    _required("version", BigInteger),
)

requeued_items = Table("requeued_items", metadata, *_item_link(primary_key=True))

calls = Table(
    "calls",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *_item_link(),
    _required("role", _Key),
    _required("round", Integer),
    _required("task", Text),
    _required("brief", Text),
    _required("subjects", JSONB),
    _required("model", Text),
    _required("fingerprint", Uuid),
    _required("state", Text, "open"),
    # The token of the attempt whose reply counts.
    Column("answered_by", BigInteger),
    Column("error", Text),
    UniqueConstraint("job_id", "position", "role", "round", name="calls_step"),
    CheckConstraint("state IN ('open', 'done', 'failed', 'discarded')", "call_state"),
    CheckConstraint("(state = 'done') = (answered_by IS NOT NULL)", "call_reply"),
    CheckConstraint("state <> 'failed' OR error IS NOT NULL", "call_error"),
    Index("calls_fingerprint", "fingerprint"),
)

batches = Table(
    "batches",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    # Outlives its job, so that a deleted job's batch is still cancelled.
    Column("job_id", _Key, ForeignKey("jobs.id", ondelete="SET NULL")),
    _required("mode", Text),
    # Null from the intent to create the batch until the provider's answer is stored.
    Column("provider_id", Text, unique=True),
    _required("owner", BigInteger),
    _required("lease_until", _Time),
    _required("created_at", _Time, func.now()),
    Column("closed_at", _Time),
)

open_calls = Table(
    "open_calls",
    metadata,
    _call_key(),
    _required("job_id", _Key),
    _required("position", Integer),
    _required("state", Text, "queued"),
    _required("sent_at", _Time, func.now()),
    Column("waiting_for", Text),
    Column("not_before", _Time),
    Column("last_error", Text),
    # The most that the next attempt can cost; reserved while the call is running.
    Column("ceiling", Numeric),
    Column("max_tokens", Integer),
    _required("failures", JSONB, "{}"),
    Column("token", BigInteger),
    Column("claimed_at", _Time),
    Column("lease_until", _Time),
    Column("batch_id", BigInteger, ForeignKey("batches.id")),
    CheckConstraint("state IN ('queued', 'waiting', 'running')", "open_call_state"),
    CheckConstraint("(state = 'waiting') = (waiting_for IS NOT NULL)", "open_call_wait"),
    CheckConstraint(
        "(state = 'running') = (token IS NOT NULL AND num_nonnulls(lease_until, batch_id) = 1)",
        "open_call_lease",
    ),
    Index("open_calls_state", "job_id", "state"),
)

attempts = Table(
    "attempts",
    metadata,
    _call_key(),
    Column("token", BigInteger, primary_key=True),
    # `ok`, `reused`, or the kind of failure.
    _required("outcome", Text),
    Column("reply", JSONB),
    # What the model wrote, when it is not a valid reply.
    Column("text", Text),
    Column("thinking", Text),
    Column("error", Text),
    Column("stop_reason", Text),
    Column("request_id", Text),
    Column("latency_ms", Integer),
    *(_required(name, BigInteger, "0") for name in TOKEN_CLASSES),
    # Null when the model's price is unknown.
    Column("cost_usd", Numeric),
    # The provider's count never arrived, so the cost is the reservation.
    _required("unconfirmed", Boolean, "false"),
    _required("finished_at", _Time, func.now()),
    CheckConstraint("(reply IS NOT NULL) = (outcome IN ('ok', 'reused'))", "attempt_reply"),
    CheckConstraint("cost_usd >= 0", "attempt_cost"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *_item_link(),
    _required("current", Boolean, "true"),
    _required("status", Text),
    Column("decided_by", Text),
    Column("answer", Text),
    Column("confidence", Double),
    _required("fields", JSONB),
    Column("passed", Boolean),
    Column("quality_score", Integer),
    _required("confirmed_issues", JSONB),
    _required("dismissed_flags", JSONB),
    _required("critics", JSONB),
    Column("error", Text),
    Column("disagreed", Boolean),
    _required("comparisons", JSONB),
    # A person's remark, and whether they came to the item through the random sample.
    Column("note", Text),
    _required("sampled", Boolean, "false"),
    # Everything that a filter can ask for, under one index.
    _required("tags", ARRAY(_Key)),
    _required("created_at", _Time, func.now()),
    CheckConstraint("status IN ('decided', 'needs_review', 'failed')", "verdict_status"),
    CheckConstraint("(status = 'decided') = (error IS NULL)", "verdict_reason"),
    CheckConstraint("status <> 'decided' OR decided_by IS NOT NULL", "verdict_decider"),
    CheckConstraint("status <> 'failed' OR num_nonnulls(answer, passed) = 0", "verdict_failure"),
    CheckConstraint("confidence BETWEEN 0 AND 1", "verdict_confidence"),
    Index("verdicts_current", "job_id", "position", unique=True, postgresql_where=text("current")),
    Index("verdicts_history", "job_id", "position"),
    # Its condition keeps the planner from using it for anything but a filter on confidence.
    Index(
        "verdicts_confidence",
        "job_id",
        "confidence",
        postgresql_where=text("current AND confidence IS NOT NULL"),
    ),
    Index("verdicts_tags", "tags", postgresql_using="gin", postgresql_where=text("current")),
)

# Triggers keep the next two tables, so that a job's summary costs the same at any size.
verdict_counts = Table(
    "verdict_counts",
    metadata,
    _job_key(),
    Column("facet", _Key, primary_key=True),
    Column("value", _Key, primary_key=True),
    _required("count", Integer),
)

role_usage = Table(
    "role_usage",
    metadata,
    _job_key(),
    Column("role", _Key, primary_key=True),
    Column("model", _Key, primary_key=True),
    _required("calls", Integer),
    _required("reused", Integer),
    _required("unpriced", Integer),
    _required("unconfirmed", Integer),
    _required("input_tokens", BigInteger),
    _required("output_tokens", BigInteger),
    _required("cost_usd", Numeric),
    _required("unconfirmed_usd", Numeric),
)

workers = Table(
    "workers",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _required("kind", Text),
    _required("slots", Integer),
    # The providers that it has keys for.
    _required("providers", ARRAY(Text)),
    _required("alive_until", _Time),
)

# A trigger adds a row when a job finishes or pauses. The webhook's sender deletes it.
job_events = Table(
    "job_events",
    metadata,
    Column("id", Uuid, primary_key=True, server_default=func.gen_random_uuid()),
    Column("job_id", _Key, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    _required("state", Text),
    Column("reason", Text),
    _required("created_at", _Time, func.now()),
    _required("tries", Integer, "0"),
    _required("next_try_at", _Time, func.now()),
)

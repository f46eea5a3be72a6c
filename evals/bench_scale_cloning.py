"""Filling the middle of a benchmark's job with copies of work that was really done."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import Table

from tiebreak.models import tables
from tiebreak.models.database import Database
from tiebreak.models.fragments import WAKE_DISPATCHER

_COPIED = "job_id = %(job)s AND position <= %(count)s"


def end_job_at(database: Database, job: str, position: int) -> None:
    """The engine runs the job up to this item, and takes that for its last."""
    query = """UPDATE jobs SET total = %(position)s, state = 'running', finished_at = NULL
        WHERE id = %(job)s"""
    database.change(job, query, WAKE_DISPATCHER, position=position)


def clone_first_stretch(database: Database, job: str, stretch: int, *, up_to: int) -> None:
    """For a database with this one job in it, stopped at the end of its first stretch."""
    ids = database.run("SELECT max(id) FROM calls")[0][0]
    moved, renumbered = f"position + %(copy)s * {stretch}", f" + %(copy)s::bigint * {ids}"
    calls = _copy(
        tables.calls,
        _COPIED,
        id="id" + renumbered,
        position=moved,
        fingerprint="gen_random_uuid()",
    )
    of_calls = f"call_id = ANY (ARRAY (SELECT id FROM calls WHERE {_COPIED}))"
    attempts = _copy(tables.attempts, of_calls, call_id="call_id" + renumbered)
    verdicts = _copy(tables.verdicts, _COPIED, id="nextval('verdicts_id_seq')", position=moved)

    def repeat(*statements: str) -> None:
        for copy, done in enumerate(range(stretch, up_to, stretch), 1):
            unchecked = "SET LOCAL session_replication_role = replica"
            count = min(stretch, up_to - done)
            database.run(unchecked, *statements, job=job, copy=copy, count=count)

    # The copies skip their foreign keys' checks, but are counted like any other row.
    database.run(
        "ALTER TABLE verdicts ENABLE ALWAYS TRIGGER count_added",
        "ALTER TABLE attempts ENABLE ALWAYS TRIGGER usage_added",
    )
    with ThreadPoolExecutor() as pool:
        for work in [pool.submit(repeat, calls, attempts), pool.submit(repeat, verdicts)]:
            work.result()
    database.change(
        job,
        "SELECT setval('calls_id_seq', max(id)) FROM calls",
        "UPDATE jobs SET total = %(up_to)s, started = %(up_to)s WHERE id = %(job)s",
        up_to=up_to,
    )
    # In the time that the real work takes, autovacuum would have done this.
    with database.connect() as connection:
        connection.execute("VACUUM ANALYZE")


def _copy(table: Table, which: str, **changed: str) -> str:
    names = table.columns.keys()
    values = ", ".join(changed.get(name, name) for name in names)
    return (
        f"INSERT INTO {table.name} ({', '.join(names)}) "
        f"SELECT {values} FROM {table.name} WHERE {which}"
    )

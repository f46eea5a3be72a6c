import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from support.replies import finish, items
from tiebreak.migrations import configuration, migrate
from tiebreak.models import SCHEMA_VERSION
from tiebreak.models.tables import metadata


def test_the_migrations_give_the_declared_tables_and_can_run_again(rig):
    migrate(rig.database)

    with rig.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        scripts = ScriptDirectory.from_config(configuration(connection))
    assert scripts.get_current_head() == SCHEMA_VERSION


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE verdicts SET answer = 'other' WHERE job_id = %(job)s",
        "UPDATE calls SET answered_by = NULL WHERE job_id = %(job)s",
        "UPDATE calls SET role = 'solver_a' WHERE job_id = %(job)s",
        "UPDATE jobs SET finished_at = NULL WHERE id = %(job)s",
        """INSERT INTO verdicts (job_id, position, status, error, fields, confirmed_issues,
            dismissed_flags, critics, comparisons, tags)
        VALUES (%(job)s, 1, 'failed', 'a second one', '{}', '[]', '[]', '[]', '[]', '{}')""",
    ],
)
def test_the_database_holds_the_invariants(rig, client, statement):
    job, _ = finish(client, items("q"))

    with pytest.raises((psycopg.IntegrityError, psycopg.errors.RaiseException)):
        rig.database.run(statement, job=job.id)


def test_no_index_tempts_the_planner_to_scan_a_whole_job_for_one_row(rig):
    indexes = rig.database.run(
        "SELECT indexdef FROM pg_indexes WHERE tablename IN ('items', 'calls', 'verdicts')"
    )

    led_by_job = [row.indexdef for row in indexes if "(job_id" in row.indexdef]
    assert led_by_job
    assert all('(job_id, "position"' in index or "IS NOT NULL" in index for index in led_by_job)

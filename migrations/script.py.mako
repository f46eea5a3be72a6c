"""${message}"""

import sqlalchemy as sa
from alembic import op
${imports if imports else ""}

# Set SCHEMA_VERSION in models/__init__.py to the newest revision.
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}

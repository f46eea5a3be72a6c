"""The tables, and the queries on them."""

# The newest migration. Kept here so that checking a database does not load Alembic.
SCHEMA_VERSION = "0001"

"""Alembic runs this, within the transaction that the store has opened."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="policy_format")
context.run_migrations()

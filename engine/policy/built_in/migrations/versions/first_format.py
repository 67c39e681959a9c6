"""A version, and one JSON document for each role, membership, grant and policy."""

import sqlalchemy as sql
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    version = op.create_table("policy_version", sql.Column("version", sql.Text, primary_key=True))
    op.bulk_insert(version, [{"version": "empty"}])
    op.create_table(
        "policy_records",
        sql.Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
        sql.Column("kind", sql.Text, nullable=False),
        sql.Column("document", sql.Text, nullable=False),
    )

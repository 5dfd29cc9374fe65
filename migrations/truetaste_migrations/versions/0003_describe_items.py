"""Give items a description, a time of publication and attributes, and lists their labels."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for column in (
        sa.Column("description", sa.Text()),
        sa.Column("published_at", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("attributes", sa.Text(), nullable=False, server_default="{}"),
        sa.Column("described", sa.BigInteger(), nullable=False, server_default="0"),
    ):
        op.add_column("items", column)
    # When an item was first seen is not on record. It was not before the database was made.
    op.execute(
        """UPDATE items SET described = revision, published_at =
        1000000 * coalesce((SELECT value FROM counters WHERE name = 'created_at'), 0)"""
    )
    op.execute(
        "INSERT INTO counters SELECT 'described', value FROM counters WHERE name = 'catalogue'"
    )
    op.drop_index("ix_items_revision", "items")
    op.create_index("ix_items_revision_key", "items", ["revision", "key"])
    op.create_table(
        "labels",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
    )

"""Create the tables."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "answers",
        sa.Column("user_key", sa.BigInteger(), nullable=False),
        sa.Column("item_key", sa.Integer(), nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("recommendation_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("user_key", "item_key", "kind"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "counters",
        sa.Column("name", NAME, nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "event_types",
        sa.Column("kind", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "fold",
        sa.Column("ticket", NAME, nullable=False),
        sa.Column("through", sa.BigInteger(), nullable=False),
        sa.Column("next_user", sa.BigInteger(), nullable=False),
        sa.Column("next_block", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "head",
        sa.Column("segment", sa.BigInteger(), nullable=False),
        sa.Column("ticket", NAME, nullable=False),
        sa.Column("written", NAME, nullable=False),
        sa.Column("folded", sa.BigInteger(), nullable=False),
        sa.Column("unfolded_rows", sa.BigInteger(), nullable=False),
        sa.Column("users", sa.BigInteger(), nullable=False),
        sa.Column("ratings", sa.BigInteger(), nullable=False),
        sa.Column("events", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("imported", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "histories",
        sa.Column("user_key", SERIAL, autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("written_at", sa.Double(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("distrusted", sa.Integer(), nullable=False),
        sa.Column("distrusted_ratings", sa.Integer(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("user_key"),
    )
    op.create_index(
        "ix_histories_distrusted",
        "histories",
        ["user_key", "distrusted_ratings"],
        sqlite_where=sa.text("distrusted > 0"),
        postgresql_where=sa.text("distrusted > 0"),
    )
    op.create_table(
        "incidents",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("found_at", sa.Double(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("finding", sa.JSON(), nullable=False),
        sa.Column("members", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "items",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_items_revision", "items", ["revision"])
    op.create_table(
        "judgements",
        sa.Column("id", NAME, nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_judgements_due_at", "judgements", ["due_at"])
    op.create_table(
        "log",
        sa.Column("segment", SERIAL, autoincrement=False, nullable=False),
        sa.Column("ticket", NAME, nullable=False),
        sa.Column("follows", NAME, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("segment"),
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stamp", sa.Integer(), nullable=False),
        sa.Column("trained_at", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("basis", sa.JSON(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("version"),
    )
    op.create_table(
        "outbox",
        sa.Column("ticket", NAME, nullable=False),
        sa.Column("partition", sa.SmallInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("ticket"),
    )
    op.create_table(
        "raters",
        sa.Column("block", SERIAL, autoincrement=False, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("block"),
    )
    op.create_table(
        "receipts",
        sa.Column("digest", NAME, nullable=False),
        sa.Column("ticket", NAME, nullable=False),
        sa.PrimaryKeyConstraint("digest"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_receipts_ticket", "receipts", ["ticket"])
    op.create_table(
        "rollups",
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("metric", NAME, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("width", "start", "metric"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "served_lists",
        sa.Column("id", NAME, nullable=False),
        sa.Column("user_id", NAME, nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_served_lists_user_id", "served_lists", ["user_id"])
    op.create_table(
        "users",
        sa.Column("key", SERIAL, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("hash", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.execute(f"INSERT INTO counters (name, value) VALUES ('created_at', {int(time.time())})")
    op.execute("INSERT INTO head VALUES (0, '0', '0', 0, 0, 0, 0, 0, 0, 0)")
    op.execute("INSERT INTO fold VALUES ('0', 0, 0, 0)")
    if op.get_context().dialect.name == "postgresql":
        # Compressing these would take longer than all else that is done with them.
        for table in ("log", "histories", "raters"):
            op.execute(f"ALTER TABLE {table} ALTER packed SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE outbox ALTER payload SET STORAGE EXTERNAL")

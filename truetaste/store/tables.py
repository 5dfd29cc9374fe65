"""The SQL schema. Event times are epoch microseconds; clock times are epoch seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    text,
)

metadata = MetaData()

# Byte order, so that both databases sort and page alike.
Name = Text().with_variant(Text(collation="C"), "postgresql")
# SQLite numbers rows by itself only for a column typed exactly INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")

users = Table(
    "users",
    metadata,
    # Never reused, so nothing queued for an erased user can reach a later one of the same id.
    Column("key", Serial, primary_key=True),
    Column("id", Name, nullable=False, unique=True),
    Column("hash", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("written_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

items = Table(
    "items",
    metadata,
    # Dense, because it is also the item's row in every model.
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", Name, nullable=False, unique=True),
    Column("title", Text),
    Column("tags", Text, nullable=False),
    Column("vector", LargeBinary),
    Column("hidden", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("revision", BigInteger, nullable=False, index=True),
)

event_types = Table(
    "event_types",
    metadata,
    Column("kind", SmallInteger, primary_key=True, autoincrement=False),
    Column("name", Name, nullable=False, unique=True),
)

feedback = Table(
    "feedback",
    metadata,
    Column("user_key", BigInteger, primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("kind", SmallInteger, primary_key=True),
    # NULL marks a deletion, whose time keeps a late retry from undoing it.
    Column("value", Double),
    Column("time", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # When the pair first had a value: lists served since then have left its item out.
    Column("first_revision", BigInteger, nullable=False),
    Column("recommendation_id", Text),
    Column("reason", SmallInteger, nullable=False),
    Index("ix_feedback_item", "item_key", "user_key"),
    Index(
        "ix_feedback_distrusted",
        "user_key",
        "item_key",
        "kind",
        sqlite_where=text("reason <> 0"),
        postgresql_where=text("reason <> 0"),
    ),
    sqlite_with_rowid=False,
)

receipts = Table(
    "receipts",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("ticket", Name, nullable=False, index=True),
    sqlite_with_rowid=False,
)

outbox = Table(
    "outbox",
    metadata,
    Column("ticket", Name, primary_key=True),
    Column("partition", SmallInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)

# Several rows, summed when read, so that concurrent writers seldom wait for the same one.
totals = Table(
    "totals",
    metadata,
    Column("shard", SmallInteger, primary_key=True, autoincrement=False),
    Column("users", BigInteger, nullable=False),
    Column("ratings", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("changes", BigInteger, nullable=False),
    Column("imported", BigInteger, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Name, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("stamp", Integer, nullable=False),
    Column("trained_at", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("basis", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("found_at", Double, nullable=False),
    Column("verdict", Text),
    Column("finding", JSON, nullable=False),
    Column("members", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

served_lists = Table(
    "served_lists",
    metadata,
    Column("id", Name, primary_key=True),
    Column("user_id", Name, nullable=False, index=True),
    Column("detail", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The lists drawn for judging; each stands for `weight` served lists.
judgements = Table(
    "judgements",
    metadata,
    Column("id", Name, primary_key=True),
    Column("weight", Double, nullable=False),
    Column("due_at", Double, nullable=False, index=True),
    Column("outcome", Text),
    sqlite_with_rowid=False,
)

rollups = Table(
    "rollups",
    metadata,
    Column("width", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("metric", Name, primary_key=True),
    Column("value", Double, nullable=False),
    sqlite_with_rowid=False,
)

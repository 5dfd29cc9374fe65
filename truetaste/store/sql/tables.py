"""The SQL schema. Clock times are epoch seconds."""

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
    Column("revision", BigInteger, nullable=False),
    Column("description", Text),
    # In epoch microseconds.
    Column("published_at", BigInteger, nullable=False, server_default="0"),
    Column("attributes", Text, nullable=False, server_default="{}"),
    # The revision at which its title, description, tags or vector last changed.
    Column("described", BigInteger, nullable=False, server_default="0"),
    Index("ix_items_revision_key", "revision", "key"),
)

event_types = Table(
    "event_types",
    metadata,
    Column("kind", SmallInteger, primary_key=True, autoincrement=False),
    Column("name", Name, nullable=False, unique=True),
    Column("weight", Double, nullable=False),
)

# One row, whose lock puts all writes of feedback in order: the end of the log, and the totals.
head = Table(
    "head",
    metadata,
    Column("segment", BigInteger, nullable=False),
    Column("ticket", Name, nullable=False),
    Column("written", Name, nullable=False),
    Column("folded", BigInteger, nullable=False),
    Column("unfolded_rows", BigInteger, nullable=False),
    Column("users", BigInteger, nullable=False),
    Column("ratings", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("changes", BigInteger, nullable=False),
    Column("imported", BigInteger, nullable=False),
)

log = Table(
    "log",
    metadata,
    Column("segment", Serial, primary_key=True, autoincrement=False),
    Column("ticket", Name, nullable=False),
    Column("follows", Name, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# One row: how far the fold under way has got.
fold = Table(
    "fold",
    metadata,
    Column("ticket", Name, nullable=False),
    Column("through", BigInteger, nullable=False),
    Column("next_user", BigInteger, nullable=False),
    Column("next_block", BigInteger, nullable=False),
)

histories = Table(
    "histories",
    metadata,
    Column("user_key", Serial, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("written_at", Double, nullable=False),
    Column("size", Integer, nullable=False),
    Column("distrusted", Integer, nullable=False),
    Column("distrusted_ratings", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    Index(
        "ix_histories_distrusted",
        "user_key",
        "distrusted_ratings",
        sqlite_where=text("distrusted > 0"),
        postgresql_where=text("distrusted > 0"),
    ),
)

raters = Table(
    "raters",
    metadata,
    Column("block", Serial, primary_key=True, autoincrement=False),
    Column("packed", LargeBinary, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    Column("user_key", BigInteger, primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("kind", SmallInteger, primary_key=True),
    Column("recommendation_id", Text, nullable=False),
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
)

model_pieces = Table(
    "model_pieces",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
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
    Column("lapsed_at", Double),
    Column("fitted_verdict", Text),  # the one that the last refit knew of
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

# The labels of lists whose earnings are tallied.
labels = Table(
    "labels",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("label", Text, nullable=False),
    Column("used_at", Double, nullable=False),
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

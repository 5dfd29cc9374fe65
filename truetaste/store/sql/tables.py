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
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Column("written_at", Double, nullable=False, server_default="0"),
    Column("first_seen", Double, nullable=False, server_default="0"),
    Column("created_at", Double),
    Column("status", SmallInteger, nullable=False, server_default="0"),
    # If the id was erased before, feedback dated up to this microsecond is the former user's.
    Column("void_until", BigInteger),
    sqlite_autoincrement=True,
)

former_users = Table(
    "former_users",
    metadata,
    Column("digest", Serial, primary_key=True, autoincrement=False),
    Column("void_until", BigInteger, nullable=False),
    Column("time_id", Name, nullable=False, index=True),
)

hash_key = Table("hash_key", metadata, Column("value", LargeBinary, nullable=False))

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
    Column("first_weight", Double, nullable=False, server_default="0"),
)

# The views `current_ratings` and `current_events` show it with the callers' ids.
# The widest columns come first, or PostgreSQL would pad them.
feedback = Table(
    "feedback",
    metadata,
    Column("user_key", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    # When the pair last became rated: lists served since have left its item out.
    Column("first_revision", BigInteger, nullable=False),
    Column("time", BigInteger, nullable=False),  # epoch microseconds
    Column("rating", Double),
    Column("origin", BigInteger),
    Column("item_key", Integer, primary_key=True),
    Column("count", Integer, nullable=False),  # 0 for a deletion, which stays to outlast retries
    Column("kind", SmallInteger, primary_key=True),
    Column("reason", SmallInteger, nullable=False),
    Column("verified", Boolean, nullable=False),
    Column("recommendation_id", Text),
    Index("ix_feedback_item", "item_key", "user_key"),
    Index(
        "ix_feedback_distrusted",
        "user_key",
        "item_key",
        "kind",
        "reason",
        sqlite_where=text("reason <> 0"),
        postgresql_where=text("reason <> 0"),
    ),
    sqlite_with_rowid=False,
)

# The totals are the sums of these rows. Each writer adds to one that nobody else holds.
totals = Table(
    "totals",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("users", BigInteger, nullable=False),
    Column("ratings", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("changes", BigInteger, nullable=False),
    Column("imported", BigInteger, nullable=False),
)

# The token of the lease under which each partition's labels may be written.
partition_owners = Table(
    "partition_owners",
    metadata,
    Column("partition", SmallInteger, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("time_id", Name, nullable=False, index=True),
    sqlite_with_rowid=False,
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Name, primary_key=True),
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
    Column("alert_due", Double, index=True),  # when to send its webhook, until that is done
    Column("alert_attempts", Integer, nullable=False, server_default="0"),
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

"""Store feedback as ordinary rows, in place of the packed histories and their log.

It is one transaction, so a kill leaves the old database whole. It reads a page at a time.
"""

import math
import secrets
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

PACKED_ROW = struct.Struct("<qqddih?B")
"""User (in a history, the first revision), revision, time, value, item, kind, served, reason."""
NO_ITEM, UNTIMED = -1, -1_000_000
ROWS_PER_PAGE, USERS_PER_PAGE = 20_000, 1_000
SHARDS = 64
REASONS = ["off_scale", "outlier", "hijack", "campaign", "outgrown", "banned"]
OLD_TABLES = ["fold", "head", "log", "histories", "raters", "answers"]

COLUMNS = """user_key, item_key, kind, revision, first_revision, time, rating, count, reason,
    verified, recommendation_id"""
INSERT = f"INSERT INTO feedback ({COLUMNS}) VALUES ({', '.join('?' * 11)})"
# A logged row with the revision of the stored one is a new label for it.
REPLAY = f"""INSERT INTO feedback ({COLUMNS}) VALUES ({", ".join("?" * 10)},
        (SELECT recommendation_id FROM answers WHERE ? AND (user_key, item_key, kind) = (?, ?, ?)))
    ON CONFLICT (user_key, item_key, kind) DO UPDATE SET revision = excluded.revision,
        time = excluded.time, rating = excluded.rating, count = excluded.count,
        reason = excluded.reason, recommendation_id = excluded.recommendation_id,
        first_revision = CASE WHEN feedback.count = 0
            THEN excluded.revision ELSE feedback.first_revision END
    WHERE excluded.revision >= feedback.revision"""


def upgrade() -> None:
    if is_postgresql():
        # A released server that is still running must not write behind the copy.
        op.execute(f"LOCK TABLE {', '.join(OLD_TABLES)}")
    create_tables()
    alter_tables()
    copy_histories()
    replay_log()
    fill_totals()
    for table in OLD_TABLES:
        op.drop_table(table)
    create_views()


def is_postgresql() -> bool:
    return op.get_context().dialect.name == "postgresql"


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def create_tables() -> None:
    op.create_table(
        "feedback",
        *(required(n, sa.BigInteger()) for n in ("user_key", "revision", "first_revision", "time")),
        sa.Column("rating", sa.Double()),
        sa.Column("origin", sa.BigInteger()),
        *(required(name, sa.Integer()) for name in ("item_key", "count")),
        *(required(name, sa.SmallInteger()) for name in ("kind", "reason")),
        required("verified", sa.Boolean()),
        sa.Column("recommendation_id", sa.Text()),
        sa.PrimaryKeyConstraint("user_key", "item_key", "kind"),
        sqlite_with_rowid=False,
    )
    # Before the rows: SQLite would sort them all in memory.
    op.create_index("ix_feedback_item", "feedback", ["item_key", "user_key"])
    op.create_index(
        "ix_feedback_distrusted",
        "feedback",
        ["user_key", "item_key", "kind", "reason"],
        sqlite_where=sa.text("reason <> 0"),
        postgresql_where=sa.text("reason <> 0"),
    )
    counted = ("users", "ratings", "events", "changes", "imported")
    op.create_table(
        "totals",
        required("shard", sa.Integer(), primary_key=True, autoincrement=False),
        *(required(name, sa.BigInteger()) for name in counted),
    )
    op.create_table(
        "partition_owners",
        required("partition", sa.SmallInteger(), primary_key=True, autoincrement=False),
        required("token", sa.Text()),
    )
    op.create_table(
        "former_users",
        required("digest", SERIAL, primary_key=True, autoincrement=False),
        required("void_until", sa.BigInteger()),
        required("time_id", NAME, index=True),
    )
    hash_key = op.create_table("hash_key", required("value", sa.LargeBinary()))
    op.bulk_insert(hash_key, [{"value": secrets.token_bytes(32)}])


def alter_tables() -> None:
    for column in [
        required("revision", sa.BigInteger(), server_default="0"),
        required("written_at", sa.Double(), server_default="0"),
        required("first_seen", sa.Double(), server_default="0"),
        sa.Column("created_at", sa.Double()),
        required("status", sa.SmallInteger(), server_default="0"),
        sa.Column("void_until", sa.BigInteger()),
    ]:
        op.add_column("users", column)
    op.add_column("event_types", required("first_weight", sa.Double(), server_default="0"))
    op.execute("UPDATE event_types SET first_weight = weight")
    op.execute("ALTER TABLE outbox RENAME COLUMN ticket TO id")
    op.execute("ALTER TABLE receipts RENAME COLUMN ticket TO time_id")
    if is_postgresql():
        op.execute("ALTER INDEX ix_receipts_ticket RENAME TO ix_receipts_time_id")
        # With room on its page, a new revision touches no index.
        op.execute("ALTER TABLE users SET (fillfactor = 70)")
    else:
        op.drop_index("ix_receipts_ticket")
        op.create_index("ix_receipts_time_id", "receipts", ["time_id"])


def run(sql: str, parameters: Any) -> Any:
    return op.get_bind().exec_driver_sql(
        sql.replace("?", "%s") if is_postgresql() else sql, parameters
    )


def run_for_each(sql: str, rows: list[tuple[Any, ...]]) -> None:
    if rows:
        run(sql, rows)


def unpacked(packed: bytes, owner: int | None = None) -> Iterator[tuple[Any, ...]]:
    """The `COLUMNS` of each row, but with whether it was served in the last place."""
    for first, number, time, value, item, kind, served, reason in PACKED_ROW.iter_unpack(packed):
        user, first_revision = (first, number) if owner is None else (owner, first)
        stands = not math.isnan(value)
        rating = value if stands and not kind else None
        state = round(time * 1e6), rating, int(stands), reason * stands, False, served
        yield user, item, kind, number, first_revision, *state


def copy_histories() -> None:
    last = -1
    while sizes := run(
        "SELECT user_key, size FROM histories WHERE user_key > ? ORDER BY user_key LIMIT ?",
        (last, USERS_PER_PAGE),
    ).all():
        room, first = ROWS_PER_PAGE, sizes[0][0]
        for key, size in sizes:
            last, room = key, room - size
            if room <= 0:
                break
        span, bounds = "user_key BETWEEN ? AND ?", (first, last)
        found = run(f"SELECT * FROM answers WHERE {span}", bounds)
        answers = {tuple(row[:3]): row[3] for row in found}
        histories = run(f"SELECT user_key, packed FROM histories WHERE {span} ORDER BY 1", bounds)
        insert(
            (*row[:-1], answers.get(row[:3]) if row[-1] else None)
            for user, packed in histories.all()
            for row in unpacked(packed, user)
        )
        run(
            f"""UPDATE users SET revision = histories.revision, written_at = histories.written_at
            FROM histories WHERE key = user_key AND key BETWEEN ? AND ? AND {span}""",
            bounds * 2,
        )
        run(f"DELETE FROM histories WHERE {span}", bounds)  # SQLite uses its pages again


def insert(rows: Iterable[tuple[Any, ...]]) -> None:
    driver: Any = op.get_bind().connection.driver_connection
    if not is_postgresql():
        driver.executemany(INSERT, rows)
        return
    with driver.cursor() as cursor, cursor.copy(f"COPY feedback ({COLUMNS}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def replay_log() -> None:
    """A fold that was under way has merged some of these rows already, which does no harm."""
    last = -1
    following = "SELECT segment, ticket, packed FROM log WHERE segment > ? ORDER BY 1 LIMIT 1"
    while segment := run(following, (last,)).first():
        last, time_id, packed = segment
        rows, written_at = list(unpacked(packed)), int(time_id[:14], 16) / 1e6
        run_for_each(REPLAY, [(*row, *row[:3]) for row in rows if row[1] != NO_ITEM])
        latest = dict(sorted((row[0], row[3]) for row in rows))
        run_for_each(
            "UPDATE users SET revision = ?, written_at = ? WHERE key = ? AND revision < ?",
            [(number, written_at, user, number) for user, number in latest.items()],
        )
        run("DELETE FROM log WHERE segment = ?", (last,))


def fill_totals() -> None:
    standing = "SELECT count(*) FROM feedback WHERE count > 0 AND kind"
    op.execute(
        f"""INSERT INTO totals SELECT 0, (SELECT count(*) FROM users),
        ({standing} = 0), ({standing} > 0), changes, imported FROM head"""
    )
    run_for_each("INSERT INTO totals VALUES (?, 0, 0, 0, 0, 0)", [(n,) for n in range(1, SHARDS)])
    # When each user first came was not kept. It was no earlier than this.
    op.execute("UPDATE users SET first_seen = (SELECT value FROM counters WHERE name='created_at')")


def create_views() -> None:
    instant = (
        "timestamptz 'epoch' + time * interval '1 microsecond'"
        if is_postgresql()
        else "strftime('%Y-%m-%dT%H:%M:%fZ', time / 1e6, 'unixepoch')"
    )
    names = " ".join(f"WHEN {number} THEN '{name}'" for number, name in enumerate(REASONS, 1))
    view = f"""CREATE VIEW {{name}} AS SELECT users.id AS user_id, items.id AS item_id, {{what}},
        CASE WHEN time <> {UNTIMED} THEN {instant} END AS "timestamp",
        reason = 0 AS trusted, CASE reason {names} END AS reason
        FROM feedback JOIN users ON users.key = user_key JOIN items ON items.key = item_key
        {{rest}} AND count > 0"""
    op.execute(view.format(name="current_ratings", what="rating", rest="WHERE kind = 0"))
    types = "JOIN event_types ON event_types.kind = feedback.kind"
    op.execute(view.format(name="current_events", what="name AS type, count", rest=types))

"""The log: each commit of feedback is one segment of packed rows, appended under one lock.

A row either has its user's next revision, or repeats an earlier row with a new label. Segments
stay until they are folded into the users' histories.
"""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, text, update

from truetaste.feedback import FEEDBACK, Feedback, unpack
from truetaste.store.sql import tables
from truetaste.store.sql.bulk import PACKED, Bulk
from truetaste.store.sql.counts import Totals
from truetaste.store.sql.tables import log
from truetaste.store.sql.time_ids import new_time_id, time_of


class Head(NamedTuple):
    segment: int
    ticket: str
    """Names this state of the log. A number would not: a database that lost its last commits
    gives their numbers out again."""
    written: str
    """The last ticket that changed more than labels."""
    folded: int
    """The segments up to this one are gone."""
    unfolded_rows: int


class Segment(NamedTuple):
    segment: int
    ticket: str
    follows: str
    packed: memoryview


_HEAD = select(*(tables.head.c[name] for name in Head._fields))
_LOCK = _HEAD.with_for_update()
_MOVE_HEAD = text(
    f"""UPDATE head SET {", ".join(f"{name} = :{name}" for name in Head._fields)},
    {", ".join(f"{name} = {name} + :{name}" for name in Totals._fields)}"""
)
_APPEND = text("INSERT INTO log VALUES (:segment, :ticket, :follows, :packed)")
_SEGMENTS = Bulk(
    "SELECT log.* FROM given CROSS JOIN log WHERE segment > given.after AND segment <= given.last",
    {"after": "bigint", "last": "bigint"},
    returns=("segment", "ticket", "follows", PACKED),
)
_OLDEST = select(log.c.ticket).order_by(log.c.segment).limit(1)


def head(connection: Connection) -> Head:
    return Head(*connection.execute(_HEAD).one())


def lock(connection: Connection) -> Head:
    """Nobody else can change the log until this transaction ends."""
    return Head(*connection.execute(_LOCK).one())


def append(
    connection: Connection, locked: Head, rows: Feedback, change: Totals, only_labels: bool = False
) -> Head:
    ticket = new_time_id()
    moved = locked._replace(
        segment=locked.segment + 1,
        ticket=ticket,
        written=locked.written if only_labels else ticket,
        unfolded_rows=locked.unfolded_rows + len(rows),
    )
    segment = {"segment": moved.segment, "ticket": ticket, "follows": locked.ticket}
    connection.execute(_APPEND, segment | {"packed": rows.tobytes()})
    _move_head(connection, moved, change)
    return moved


def up_to(connection: Connection, last: int) -> Feedback:
    return unpack(each.packed for each in _segments(connection, 0, last))


def between(connection: Connection, earlier: Head, later: Head) -> Feedback | None:
    """The rows appended meanwhile; None if some are gone, or if more than appending happened."""
    segments = _segments(connection, earlier.segment, later.segment)
    tickets = [earlier.ticket, *(each.ticket for each in segments)]
    is_whole = tickets == [*(each.follows for each in segments), later.ticket]
    return unpack(each.packed for each in segments) if is_whole else None


def oldest_time(connection: Connection) -> float | None:
    ticket = connection.scalar(_OLDEST)
    return time_of(ticket) if ticket else None


def drop_up_to(connection: Connection, last: int) -> None:
    old = log.c.segment <= last
    size = connection.scalar(select(func.sum(func.length(log.c.packed))).where(old)) or 0
    connection.execute(delete(log).where(old))
    locked = lock(connection)
    left = locked.unfolded_rows - size // FEEDBACK.itemsize
    _move_head(connection, locked._replace(folded=last, unfolded_rows=left), Totals())


def strike_out(connection: Connection, locked: Head, user: int, change: Totals) -> None:
    """Remove a user's rows. The new ticket makes every process drop what it remembers."""
    left = 0
    for segment, *_, packed in _segments(connection, 0, locked.segment):
        rows = unpack([packed])
        others = rows.compress(rows["user"] != user)
        left += len(others)
        if len(others) < len(rows):
            kept = others.tobytes()
            connection.execute(update(log).filter_by(segment=segment).values(packed=kept))
    ticket = new_time_id()
    moved = locked._replace(ticket=ticket, written=ticket, unfolded_rows=left)
    _move_head(connection, moved, change)


def _segments(connection: Connection, after: int, last: int) -> list[Segment]:
    return sorted(map(Segment, *_SEGMENTS.fetch(connection, [after], [last])))


def _move_head(connection: Connection, moved: Head, change: Totals) -> None:
    connection.execute(_MOVE_HEAD, moved._asdict() | change._asdict())

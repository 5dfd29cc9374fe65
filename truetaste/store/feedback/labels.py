"""The learners' labels on stored rows, fenced against a learner that has lost its lease."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from truetaste.feedback import Feedback, Reason
from truetaste.store.feedback import locks
from truetaste.store.feedback.rows import PAIR, SAME_PAIR
from truetaste.store.sql import counts
from truetaste.store.sql.bulk import Bulk

_TAKE_OVER = Bulk(
    """INSERT INTO partition_owners (partition, token) SELECT * FROM given WHERE true
    ON CONFLICT (partition) DO UPDATE SET token = excluded.token""",
    {"part": "smallint", "token": "text"},
)
_OWNERS = Bulk(
    """SELECT partition_owners.* FROM given CROSS JOIN partition_owners WHERE partition = part
    ORDER BY partition FOR SHARE OF partition_owners""",
    {"part": "smallint"},
    returns=("partition", "token"),
)
_LABEL = Bulk(
    f"""UPDATE feedback SET reason = given.reason FROM given WHERE {SAME_PAIR}
    AND feedback.revision = given.revision AND feedback.reason <> {Reason.BANNED}""",
    PAIR | {"revision": "bigint", "reason": "smallint"},
)


class Superseded(Exception):
    """Another learner has taken over a partition."""


def take_over(connection: Connection, tokens: Mapping[int, str]) -> None:
    """Shut out the partitions' earlier learners, after any labels that they are writing.

    Check that the leases still hold after this and before the commit: a successor's own call then
    comes later.
    """
    _TAKE_OVER.run_rows(connection, sorted(tokens.items()))


def fence(connection: Connection, tokens: Mapping[int, str]) -> None:
    """Hold off any take-over until the commit, or raise `Superseded`."""
    if dict(zip(*_OWNERS.fetch(connection, list(tokens)), strict=True)) != tokens:
        raise Superseded


def store(connection: Connection, rows: Feedback) -> None:
    """Store each row's reason. It never makes a row, nor marks one that has been replaced."""
    locks.by_key(connection, rows["user"])
    _LABEL.run(connection, *(rows[f] for f in ("user", "item", "kind", "revision", "reason")))
    # Hijacks count as changes, so that the next scan makes incidents of them.
    hijacked = int(np.count_nonzero(rows["reason"] == Reason.HIJACK))
    counts.add(connection, counts.Totals(changes=hijacked))

"""The recommendation id of each row that has one. It counts only while the row is `served`."""

from collections.abc import Sequence

from sqlalchemy import Connection

from truetaste.feedback import Feedback
from truetaste.store.feedback.conflicts import Pair, pairs_of
from truetaste.store.sql.bulk import Bulk

_PAIR = {"user_key": "bigint", "item_key": "int", "kind": "smallint"}
_SAVE = Bulk(
    """INSERT INTO answers SELECT * FROM given WHERE true ON CONFLICT (user_key, item_key, kind)
    DO UPDATE SET recommendation_id = excluded.recommendation_id""",
    _PAIR | {"recommendation_id": "text"},
)
_FIND = Bulk(
    """SELECT answers.* FROM given CROSS JOIN answers WHERE answers.user_key = given.user_key
    AND answers.item_key = given.item_key AND answers.kind = given.kind""",
    _PAIR,
    returns=(*_PAIR, "recommendation_id"),
)


def save(connection: Connection, rows: Feedback, ids: Sequence[str]) -> None:
    last = dict(zip(pairs_of(rows), ids, strict=True))
    _SAVE.run_rows(connection, [(*pair, answer) for pair, answer in sorted(last.items())])


def find(connection: Connection, rows: Feedback) -> dict[Pair, str]:
    served = rows.compress(rows["served"])
    columns = (served[field].tolist() for field in ("user", "item", "kind"))
    *pairs, ids = _FIND.fetch(connection, *columns)
    return dict(zip(zip(*pairs, strict=True), ids, strict=True))

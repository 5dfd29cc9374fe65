"""Items' ratings as they stand, trusted or not."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from truetaste.feedback import RATING
from truetaste.store.sql.tables import feedback, items


def histograms(connection: Connection, item_ids: Collection[str]) -> dict[str, dict[float, int]]:
    """How many ratings of each value. An item without ratings is left out."""
    rated = (
        select(items.c.id, feedback.c.rating, func.count())
        .join(feedback, feedback.c.item_key == items.c.key)
        .where(items.c.id.in_(item_ids), feedback.c.kind == RATING, feedback.c["count"] > 0)
        .group_by(items.c.id, feedback.c.rating)
    )
    found: dict[str, dict[float, int]] = defaultdict(dict)
    for item_id, value, count in connection.execute(rated):
        found[item_id][value] = count
    return found

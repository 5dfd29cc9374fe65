"""The revisions that this process has written, for as long as a learner may be behind them."""

import time

MOST_USERS = 500_000


class RecentWrites:
    """Kept in two generations, of which the older goes once all its writes are learnt."""

    def __init__(self) -> None:
        self._newer: dict[str, int] = {}
        self._older: dict[str, int] = {}
        self._older_until = 0.0

    def add(self, revisions: dict[str, int]) -> None:
        self._newer.update(revisions)

    def revision(self, user_id: str) -> int:
        return self._newer.get(user_id) or self._older.get(user_id, 0)

    def forget_before(self, learnt_until: float) -> None:
        if learnt_until > self._older_until or len(self._newer) > MOST_USERS:
            self._older = self._newer
            self._newer = {}
            self._older_until = time.time()

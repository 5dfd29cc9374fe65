"""The connections to Redis or Redis Cluster, and what becomes of their failures."""

import logging
import time
from contextlib import suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError, ReadOnlyError, ResponseError
from redis.retry import Retry

from truetaste.errors import Unavailable

log = logging.getLogger(__name__)

REST_AFTER_FAILURE = 0.5
"""Calls fail at once for this long, so that requests do not each wait for a timeout."""
POLL_SECONDS = 0.02


class Link:
    def __init__(self, url: str) -> None:
        self._url = url
        self.client: Any = None
        self._resting_until, self._failure = 0.0, ""
        self._subscription: Any = None
        self._subscribed_to: str | None = None
        self._may_subscribe = True

    def open(self) -> None:
        if time.monotonic() < self._resting_until:
            raise Unavailable(self._failure)
        if self.client is None:
            self.client = _connect(self._url)

    def failed(self, error: Exception) -> Unavailable:
        self._failure, self._subscribed_to = f"Redis failed: {error}", None
        if isinstance(error, ReadOnlyError) and isinstance(self.client, redis.Redis):
            # It was demoted, and its address may now lead to the new primary.
            self.client.connection_pool.disconnect(inuse_connections=False)
        elif not isinstance(error, ResponseError):  # one that refuses a write still serves reads
            self._resting_until = time.monotonic() + REST_AFTER_FAILURE
        return Unavailable(self._failure)

    def ring(self, channel: str) -> None:
        with suppress(NoPermissionError):
            self.client.publish(channel, "")

    def has_rung(self, channel: str, timeout: float) -> bool:
        """Wait for a ring. A Redis user has no channels unless granted them, and then polls."""
        if not self._may_subscribe:
            time.sleep(min(timeout, POLL_SECONDS))
            return timeout > 0
        try:
            if channel != self._subscribed_to:
                if self._subscription:
                    self._subscription.close()
                self._subscription = self.client.pubsub()
                self._subscription.subscribe(channel)
                self._subscribed_to = channel
            return bool(self._subscription.get_message(timeout=timeout))
        except NoPermissionError:
            log.info("the Redis user may not use the channels truetaste:*, so the learner polls")
            self._may_subscribe = False
            return False

    def close(self) -> None:
        for opened in (self._subscription, self.client):
            if opened is not None:
                opened.close()


def _connect(url: str) -> Any:
    options: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1}
    node = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **options)
    node.ping()
    try:
        node.execute_command("CLUSTER SLOTS")  # INFO would tell too, but counts as dangerous
    except ResponseError:
        return node
    node.close()
    return redis.RedisCluster.from_url(url, retry=Retry(NoBackoff(), 2), **options)

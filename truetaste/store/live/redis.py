"""Live state in Redis or Redis Cluster.

A partition's lease, stream and profiles share a hash tag, so that one script can check the lease
and write the profiles. Every key has an expiry.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from itertools import chain
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from truetaste.errors import Unavailable
from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.users import partitions_of
from truetaste.store.live.interface import LEASE_SECONDS, QUEUE_LENGTH, Lease, Publication
from truetaste.store.sql.time_ids import new_time_id

PREFIX = "truetaste:"
NOTICE, WORKERS, DOORBELL = (PREFIX + name for name in ("notice", "workers", "doorbell"))
GROUP, PROFILE = "learners", "u:"
MESSAGES_PER_RECEIVE = 32
UNATTENDED_SECONDS = 7 * 86_400
"""How long a partition's stream and marker outlast its last learner."""
REST_AFTER_FAILURE = 0.5
"""Calls fail at once for this long, so that requests do not each wait for a timeout."""

_FENCE = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
_RELEASE = _FENCE + "return redis.call('DEL', KEYS[1])"
_RENEW = f"""{_FENCE}
for i = 2, #KEYS do redis.call('EXPIRE', KEYS[i], {UNATTENDED_SECONDS}) end
return redis.call('PEXPIRE', KEYS[1], {int(LEASE_SECONDS * 1000)})"""
# The values come joined, since the client takes longer over an argument than Redis over a SET.
_WRITE = f"""{_FENCE}
local at = 1
for i = 2, #KEYS do
  local size, seconds = struct.unpack('<I4I4', ARGV[3], 8 * i - 15)
  if size == 0 then redis.call('DEL', KEYS[i])
  else redis.call('SET', KEYS[i], ARGV[2]:sub(at, at + size - 1), 'EX', seconds) end
  at = at + size
end
return 1"""
_CHECK_IN = f"""local now = redis.call('TIME')
now = now[1] + now[2] / 1e6
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - {LEASE_SECONDS})
redis.call('EXPIRE', KEYS[1], 60)
return redis.call('ZRANGE', KEYS[1], 0, -1)"""
_RESTART = f"""redis.call('DEL', KEYS[1])
redis.call('XGROUP', 'CREATE', KEYS[1], '{GROUP}', 0, 'MKSTREAM')
redis.call('EXPIRE', KEYS[1], {UNATTENDED_SECONDS})"""
# Entries are deleted as they are delivered: what a dying learner drops is still in the outbox.
_TAKE = f"""local read = redis.call('XREADGROUP', 'GROUP', '{GROUP}', 'holder',
  'COUNT', {MESSAGES_PER_RECEIVE}, 'NOACK', 'STREAMS', KEYS[1], '>')
local taken = {{}}
for _, entry in ipairs(read and read[1][2] or {{}}) do
  redis.call('XDEL', KEYS[1], entry[1])
  table.insert(taken, entry[2])
end
return taken"""

P = ParamSpec("P")
R = TypeVar("R")


def _guarded(
    method: Callable[Concatenate["RedisLive", P], R],
) -> Callable[Concatenate["RedisLive", P], R]:
    @wraps(method)
    def call(self: "RedisLive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        if time.monotonic() < self._resting_until:
            raise Unavailable(self._failure)
        try:
            if self._redis is None:
                self._redis = _connect(self._url)
            return method(self, *args, **kwargs)
        except (redis.RedisError, RedisClusterException) as error:
            self._failure = f"Redis failed: {error}"
            self._resting_until = time.monotonic() + REST_AFTER_FAILURE
            raise Unavailable(self._failure) from error

    return call


class RedisLive:
    partitions = 16

    def __init__(self, url: str) -> None:
        self._url = url
        self._redis: Any = None
        self._doorbell: Any = None
        self._resting_until = 0.0
        self._failure = ""

    @_guarded
    def profiles(self, user_ids: Sequence[str]) -> tuple[list[bytes | None], bytes | None]:
        *profiles, notice = self._get([*self._profile_keys(user_ids), NOTICE])
        return profiles, notice

    @_guarded
    def announce(self) -> None:
        self._redis.set(NOTICE, new_time_id(), ex=UNATTENDED_SECONDS)

    @_guarded
    def publish(self, publications: Mapping[Lease, Publication]) -> set[Lease]:
        pipeline = self._redis.pipeline(transaction=False)
        for lease, (user_ids, profiles, seconds, removed) in publications.items():
            prefix = _key(lease.name, PROFILE)
            keys = [_key(lease.name, "lease"), *map(prefix.__add__, chain(removed, user_ids))]
            values = _written([b""] * len(removed) + [*profiles], [0] * len(removed) + [*seconds])
            pipeline.execute_command("EVAL", _WRITE, len(keys), *keys, lease.token, *values)
        return {lease for lease, held in zip(publications, pipeline.execute(), strict=True) if held}

    @_guarded
    def withdraw(self, user_id: str) -> None:
        self._redis.delete(*self._profile_keys([user_id]))

    @_guarded
    def mark_solved(self, lease: Lease, stamp: int) -> None:
        keys = (_key(lease.name, "lease"), _key(lease.name, "solved"))
        values = _written([b"%d" % stamp], [UNATTENDED_SECONDS])
        self._redis.eval(_WRITE, 2, *keys, lease.token, *values)

    @_guarded
    def solved(self) -> list[int | None]:
        stamps = self._get([_key(partition, "solved") for partition in range(self.partitions)])
        return [None if stamp is None else int(stamp) for stamp in stamps]

    @_guarded
    def send(self, messages: Sequence[Message]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for ticket, partition, payload in messages:
            # With no stream there is no learner yet, and the first one starts from the outbox.
            stream = _key(partition, "stream")
            pipeline.xadd(stream, {ticket: payload}, maxlen=QUEUE_LENGTH, nomkstream=True)
        pipeline.execute()
        # A blocking read cannot span the slots of a cluster, so learners wait on a channel.
        self._redis.publish(DOORBELL, "")

    @_guarded
    def receive(self, partitions: Collection[int], timeout: float) -> list[Message]:
        if self._doorbell is None:
            doorbell = self._redis.pubsub()
            doorbell.subscribe(DOORBELL)
            self._doorbell = doorbell
        try:
            while self._doorbell.get_message():
                pass
            messages = self._take(partitions)
            if not messages and self._doorbell.get_message(timeout=timeout):
                messages = self._take(partitions)
        except redis.RedisError:
            self._doorbell.close()
            self._doorbell = None
            raise
        return messages

    @_guarded
    def restart_queue(self, partition: int) -> None:
        self._redis.eval(_RESTART, 1, _key(partition, "stream"))

    @_guarded
    def acquire(self, lease: Lease) -> bool:
        milliseconds = int(LEASE_SECONDS * 1000)
        return bool(
            self._redis.set(_key(lease.name, "lease"), lease.token, nx=True, px=milliseconds)
        )

    @_guarded
    def renew(self, lease: Lease) -> bool:
        keys = [_key(lease.name, part) for part in ("lease", "stream", "solved")]
        return bool(self._redis.eval(_RENEW, len(keys), *keys, lease.token))

    @_guarded
    def release(self, lease: Lease) -> None:
        self._redis.eval(_RELEASE, 1, _key(lease.name, "lease"), lease.token)

    @_guarded
    def check_in(self, worker: str) -> list[str]:
        return sorted(name.decode() for name in self._redis.eval(_CHECK_IN, 1, WORKERS, worker))

    @_guarded
    def check_out(self, worker: str) -> None:
        self._redis.zrem(WORKERS, worker)

    def close(self) -> None:
        for opened in (self._doorbell, self._redis):
            if opened is not None:
                opened.close()

    def _profile_keys(self, user_ids: Sequence[str]) -> list[str]:
        homes = partitions_of(user_ids, self.partitions).tolist()
        return [
            _key(home, PROFILE + user_id) for home, user_id in zip(homes, user_ids, strict=True)
        ]

    def _get(self, keys: list[str]) -> list[bytes | None]:
        if isinstance(self._redis, redis.RedisCluster):
            return self._redis.mget_nonatomic(keys)
        return self._redis.mget(keys)

    def _take(self, partitions: Collection[int]) -> list[Message]:
        pipeline = self._redis.pipeline(transaction=False)
        for partition in partitions:
            pipeline.execute_command("EVAL", _TAKE, 1, _key(partition, "stream"))
        messages = []
        for partition, taken in zip(
            partitions, pipeline.execute(raise_on_error=False), strict=True
        ):
            if not isinstance(taken, Exception):
                messages += [
                    Message(ticket.decode(), partition, payload)
                    for ticket, payload, *_ in taken
                    if ticket.isalnum()
                ]
            elif "NOGROUP" in str(taken):
                self.restart_queue(partition)
            else:
                raise taken
        return messages


def _key(name: int | str, part: str) -> str:
    return f"{PREFIX}{{{name}}}:{part}"


def _written(values: Sequence[bytes], seconds: Sequence[int]) -> tuple[bytes, bytes]:
    """The last two arguments of `_WRITE`. An empty value removes its key."""
    sizes_and_seconds = np.array([list(map(len, values)), seconds], "<u4")
    return b"".join(values), sizes_and_seconds.tobytes("F")


def _connect(url: str) -> Any:
    options: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1}
    node = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **options)
    if not node.info("cluster").get("cluster_enabled"):
        return node
    node.close()
    return redis.RedisCluster.from_url(url, retry=Retry(NoBackoff(), 2), **options)

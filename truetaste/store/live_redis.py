"""Live state in Redis or Redis Cluster.

A partition's lease, stream and profiles share a hash tag, so that one script can check the lease
and write the profiles. Every key has an expiry.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from truetaste.errors import Unavailable
from truetaste.store.live import LEASE_SECONDS, QUEUE_LENGTH, Lease, Publication
from truetaste.store.outbox import Message
from truetaste.store.tickets import new_ticket
from truetaste.store.users import user_hash

PREFIX = "truetaste:"
NOTICE, WORKERS, DOORBELL = (PREFIX + name for name in ("notice", "workers", "doorbell"))
GROUP = "learners"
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
_WRITE = f"""{_FENCE}
for i = 2, #KEYS do
  local value, seconds = ARGV[2 * i - 2], ARGV[2 * i - 1]
  if value == '' then redis.call('DEL', KEYS[i])
  else redis.call('SET', KEYS[i], value, 'EX', seconds) end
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
        *profiles, notice = self._get([*map(self._profile_key, user_ids), NOTICE])
        return profiles, notice

    @_guarded
    def announce(self) -> None:
        self._redis.set(NOTICE, new_ticket(), ex=UNATTENDED_SECONDS)

    @_guarded
    def publish(self, publications: Mapping[Lease, Sequence[Publication]]) -> set[Lease]:
        pipeline = self._redis.pipeline(transaction=False)
        for lease, batch in publications.items():
            keys = [_key(lease.name, "lease"), *(self._profile_key(each.user_id) for each in batch)]
            values = [part for each in batch for part in (each.profile or b"", each.seconds)]
            pipeline.execute_command("EVAL", _WRITE, len(keys), *keys, lease.token, *values)
        return {lease for lease, held in zip(publications, pipeline.execute(), strict=True) if held}

    @_guarded
    def withdraw(self, user_id: str) -> None:
        self._redis.delete(self._profile_key(user_id))

    @_guarded
    def mark_solved(self, lease: Lease, stamp: int) -> None:
        keys = (_key(lease.name, "lease"), _key(lease.name, "solved"))
        self._redis.eval(_WRITE, 2, *keys, lease.token, stamp, UNATTENDED_SECONDS)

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

    def _profile_key(self, user_id: str) -> str:
        return _key(user_hash(user_id) % self.partitions, f"u:{user_id}")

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


def _connect(url: str) -> Any:
    options: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1}
    node = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **options)
    if not node.info("cluster").get("cluster_enabled"):
        return node
    node.close()
    return redis.RedisCluster.from_url(url, retry=Retry(NoBackoff(), 2), **options)

"""Live state in Redis or Redis Cluster."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from itertools import chain
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import redis
from redis.exceptions import RedisClusterException

from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.users import partitions_of
from truetaste.store.live import redis_scripts as scripts
from truetaste.store.live.interface import QUEUE_LENGTH, Lease, Publication
from truetaste.store.live.redis_keys import PARTITIONS, Keys
from truetaste.store.live.redis_link import Link
from truetaste.store.sql.origin import Origin
from truetaste.store.sql.time_ids import new_time_id

P = ParamSpec("P")
R = TypeVar("R")


def _guarded(
    method: Callable[Concatenate["RedisLive", P], R],
) -> Callable[Concatenate["RedisLive", P], R]:
    @wraps(method)
    def call(self: "RedisLive", /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            self._link.open()
            return method(self, *args, **kwargs)
        except (redis.RedisError, RedisClusterException) as error:
            raise self._link.failed(error) from error

    return call


class RedisLive:
    partitions = PARTITIONS

    def __init__(self, url: str, origin: Origin) -> None:
        self._link, self._keys = Link(url), Keys(origin)
        self._solved: dict[int | str, tuple[Lease, int]] = {}

    def follow(self, origin: Origin) -> None:
        self._keys = Keys(origin)

    @_guarded
    def profiles(self, user_ids: Sequence[str]) -> tuple[list[bytes | None], bytes | None]:
        *profiles, notice = self._get([*self._profile_keys(user_ids), self._keys.notice])
        return profiles, notice

    @_guarded
    def announce(self) -> None:
        self._link.client.set(self._keys.notice, new_time_id(), ex=scripts.UNATTENDED_SECONDS)

    @_guarded
    def publish(self, publications: Mapping[Lease, Publication]) -> set[Lease]:
        pipeline = self._link.client.pipeline(transaction=False)
        for lease, (user_ids, profiles, seconds, removed) in publications.items():
            prefix = self._keys.profiles[int(lease.name)]
            keys = [
                self._keys.of(lease.name, "lease"),
                *map(prefix.__add__, chain(removed, user_ids)),
            ]
            values = _written([b""] * len(removed) + [*profiles], [0] * len(removed) + [*seconds])
            pipeline.execute_command("EVAL", scripts.WRITE, len(keys), *keys, lease.token, *values)
        return {lease for lease, held in zip(publications, pipeline.execute(), strict=True) if held}

    @_guarded
    def withdraw(self, user_id: str) -> None:
        self._link.client.delete(*self._profile_keys([user_id]))

    @_guarded
    def mark_solved(self, lease: Lease, stamp: int) -> None:
        self._solved[lease.name] = lease, stamp
        self.renew(lease)

    @_guarded
    def solved(self) -> list[int | None]:
        stamps = self._get(
            [self._keys.of(partition, "solved") for partition in range(self.partitions)]
        )
        return [None if stamp is None else int(stamp) for stamp in stamps]

    @_guarded
    def send(self, messages: Sequence[Message]) -> None:
        pipeline = self._link.client.pipeline(transaction=False)
        for message_id, partition, payload in messages:
            # With no stream there is no learner yet, and the first one starts from the outbox.
            stream = self._keys.of(partition, "stream")
            pipeline.xadd(stream, {message_id: payload}, maxlen=QUEUE_LENGTH, nomkstream=True)
        pipeline.execute()
        # A blocking read cannot span the slots of a cluster, so learners wait on a channel.
        self._link.ring(self._keys.doorbell)

    @_guarded
    def receive(self, partitions: Collection[int], timeout: float) -> list[Message]:
        while self._link.has_rung(self._keys.doorbell, 0):
            pass
        messages = self._take(partitions)
        if not messages and self._link.has_rung(self._keys.doorbell, timeout):
            messages = self._take(partitions)
        return messages

    @_guarded
    def restart_queue(self, partition: int) -> None:
        self._link.client.eval(scripts.RESTART, 1, self._keys.of(partition, "stream"))

    @_guarded
    def acquire(self, lease: Lease) -> bool:
        return bool(
            self._link.client.eval(
                scripts.ACQUIRE, 1, self._keys.of(lease.name, "lease"), lease.token
            )
        )

    @_guarded
    def renew(self, lease: Lease) -> bool:
        keys = [self._keys.of(lease.name, part) for part in ("lease", "stream", "solved")]
        marker, stamp = self._solved.get(lease.name, (None, 0))
        solved = stamp if marker == lease else ""
        return bool(self._link.client.eval(scripts.RENEW, len(keys), *keys, lease.token, solved))

    @_guarded
    def release(self, lease: Lease) -> None:
        self._link.client.eval(scripts.RELEASE, 1, self._keys.of(lease.name, "lease"), lease.token)

    @_guarded
    def check_in(self, worker: str) -> list[str]:
        alive = self._link.client.eval(scripts.CHECK_IN, 1, self._keys.workers, worker)
        return sorted(name.decode() for name in alive)

    @_guarded
    def check_out(self, worker: str) -> None:
        self._link.client.zrem(self._keys.workers, worker)

    def close(self) -> None:
        self._link.close()

    def _profile_keys(self, user_ids: Sequence[str]) -> list[str]:
        homes, prefixes = partitions_of(user_ids, self.partitions).tolist(), self._keys.profiles
        return [prefixes[home] + user_id for home, user_id in zip(homes, user_ids, strict=True)]

    def _get(self, keys: list[str]) -> list[bytes | None]:
        if isinstance(self._link.client, redis.RedisCluster):
            return self._link.client.mget_nonatomic(keys)
        return self._link.client.mget(keys)

    def _take(self, partitions: Collection[int]) -> list[Message]:
        pipeline = self._link.client.pipeline(transaction=False)
        for partition in partitions:
            pipeline.execute_command("EVAL", scripts.TAKE, 1, self._keys.of(partition, "stream"))
        messages = []
        for partition, taken in zip(
            partitions, pipeline.execute(raise_on_error=False), strict=True
        ):
            if not isinstance(taken, Exception):
                messages += [
                    Message(message_id.decode(), partition, payload)
                    for message_id, payload, *_ in taken
                    if message_id.isalnum()
                ]
            elif "NOGROUP" in str(taken):
                self.restart_queue(partition)
            else:
                raise taken
        return messages


def _written(values: Sequence[bytes], seconds: Sequence[int]) -> tuple[bytes, bytes]:
    """The last two arguments of `scripts.WRITE`. An empty value removes its key."""
    sizes_and_seconds = np.array([list(map(len, values)), seconds], "<u4")
    return b"".join(values), sizes_and_seconds.tobytes("F")

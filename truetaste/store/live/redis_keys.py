"""The names of a database's keys in Redis."""

from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from truetaste.store.sql.origin import Origin

PARTITIONS = 16


def _spread_tag(partition: int) -> str:
    """A hash tag whose slot lies mid-way in the partition's share of a cluster's slots."""
    share = REDIS_CLUSTER_HASH_SLOTS / PARTITIONS
    slots = (key_slot(b"%d" % number) for number in count())
    return next(str(n) for n, slot in enumerate(slots) if abs(slot / share - partition - 0.5) < 0.2)


_TAGS: dict[int | str, str] = {partition: _spread_tag(partition) for partition in range(PARTITIONS)}


class Keys:
    """A partition's keys share a hash tag, so one script can check its lease and write them.

    Each run of a database has its own keys, except for profiles. Their stamps name the run, and
    sharing their keys lets a new run overwrite the last one's instead of doubling the memory.
    """

    def __init__(self, origin: Origin) -> None:
        database = f"truetaste:{origin.database:08x}:"
        self._run = run = f"{database}{origin.run:08x}:"
        self.notice, self.workers, self.doorbell = run + "notice", run + "workers", run + "doorbell"
        self.profiles = [f"{database}{{{tag}}}:u:" for tag in _TAGS.values()]
        """For each partition, what precedes a user's id."""

    def of(self, name: int | str, part: str) -> str:
        """A partition's or a job's lease, stream or marker."""
        return f"{self._run}{{{_TAGS.get(name, name)}}}:{part}"

"""Redis as hosts offer it: restricted, full, evicting, failing over, in many shards."""

from collections import Counter

import pytest
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.conftest import running_api, start_or_skip
from tests.servers import RedisServer, eventually, free_port
from tests.service.calls import ids, ok, rate, rating, recommend, refit, status
from truetaste.store.live.redis_keys import Keys
from truetaste.store.sql.origin import Origin


def rate_enough_for_a_refit(api, name):
    version = status(api)["model_version"]
    rate(api, *(rating(f"{name}{n}", n % 5, 1 + n % 5) for n in range(20)))

    def has_refitted():
        assert status(api)["model_version"] > version

    eventually(has_refitted)


def test_a_user_without_dangerous_commands_or_channels_is_enough(cluster, redis_server):
    rules = ("on", ">word", "~truetaste:*", "resetchannels", "+@all", "-@dangerous")
    redis_server.client.execute_command("ACL SETUSER", "shop", *rules)
    url = redis_server.url.replace("//", "//shop:word@")
    with running_api(1, **cluster | {"redis_url": url}) as api:
        rate(api, rating("ann", "tea", 5))
        refit(api)
        assert ok(api.get("/readyz")) == {"status": "ok"}
        assert api.service.live.profiles(["ann"])[0] != [None]


def test_refits_go_on_after_redis_evicts_the_markers(cluster, redis_server):
    with running_api(1, **cluster, auto_refit=True) as api:
        refit(api)
        assert redis_server.client.delete(*redis_server.client.keys("*:solved")) == 16
        rate_enough_for_a_refit(api, "u")


def test_lists_learning_and_refits_go_on_while_redis_is_full(cluster, redis_server):
    with running_api(1, **cluster, auto_refit=True) as api, running_api(0, **cluster) as other:
        rate(api, rating("ann", "tea", 5), rating("bob", "mug", 4), rating("bob", "pot", 4))
        redis_server.client.config_set("maxmemory", 1, "maxmemory-policy", "noeviction")
        rate(api, rating("ann", "mug", 3))
        for _ in range(5):
            answer = recommend(other, "ann")
            assert (answer["source"], ids(answer)) == ("personal", ["pot"])
        rate_enough_for_a_refit(api, "u")
        assert not redis_server.client.keys("*:u:u1")


def test_it_reconnects_when_the_primary_is_demoted(cluster, redis_server):
    old, address = redis_server.client, redis_server.port
    with running_api(1, **cluster) as api, start_or_skip(RedisServer) as new:
        refit(api)
        old.config_set("port", free_port())
        new.client.config_set("port", address)
        old.replicaof("127.0.0.1", address)

        def has_published():
            ok(api.post("/v1/ratings", json=rating("ann", "tea", 5)))
            assert new.client.keys("*:u:ann")

        eventually(has_published)


@pytest.mark.parametrize("nodes", [2, 3, 4, 6, 8, 16])
def test_partitions_spread_evenly_over_a_cluster(nodes):
    slots = [key_slot(f"{prefix}ann".encode()) for prefix in Keys(Origin(1, 2)).profiles]
    shares = Counter(slot * nodes // REDIS_CLUSTER_HASH_SLOTS for slot in slots)
    assert len(shares) == nodes and max(shares.values()) - min(shares.values()) <= 1

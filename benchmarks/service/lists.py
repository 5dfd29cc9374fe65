"""The rows about rules and routes. Each returns its figures by name."""

import time

import numpy as np
import orjson

from benchmarks.service import load

CHANGES, BATCHES, TIMINGS = 1_000, 30, 40


def filtered(bench):
    """One of 100 filters of three terms."""
    bare, ours = bench.bare(), bench.load(load.FILTERED)
    return {"per s": ours.per_second, "bare": bare, "ratio": ours.per_second / bare}


def price_changes(bench):
    """Batches from one sender. Each is followed by a list, until it obeys the batch."""
    rng, delays = np.random.default_rng(0), []
    started = time.perf_counter()
    for batch in range(BATCHES):
        keys = rng.choice(bench.shop.items, CHANGES, replace=False).tolist()
        changed, price = {f"i{key}" for key in keys}, 1_000 + batch
        rows = [{"item_id": item, "attributes": {"price": price}} for item in changed]
        sent = time.perf_counter()
        bench.api.post("/v1/items", content=orjson.dumps(rows)).raise_for_status()
        asked = {"user_id": "u1", "filter": f"price = {price}"}
        while not (items := bench.api.get("/v1/recommendations", params=asked).json()["items"]):
            if time.perf_counter() - sent > 30:
                raise RuntimeError("the list never changed")
        if not changed.issuperset(item["item_id"] for item in items):
            raise RuntimeError("the list does not obey the filter")
        delays.append(1000 * (time.perf_counter() - sent))
    rate = CHANGES * BATCHES / (time.perf_counter() - started)
    return {"per s": rate, "until obeyed, median ms": np.median(delays), "worst ms": max(delays)}


def routes(bench):
    """The median milliseconds of one request at a time, the client's own work included."""
    basket = [f"i{key}" for key in range(20)]
    rules = {
        "boost": [{"filter": "price < 50", "factor": 2}],
        "pin": [{"item_id": "i7", "position": 2}],
    }
    requests = {
        "plain": ("recommendations", {}),
        "boost and pin": ("recommendations", rules),
        "basket of 20": ("recommendations", {"item_ids": basket}),
        "seen=only": ("recommendations", {"seen": "only"}),
        "diversity": ("recommendations", {"diversity": 0.5}),
        "ranking of 1,000": ("rankings", {"item_ids": [f"i{key}" for key in range(1_000)]}),
        "similar": ("similar", {"item_id": "i7"}),
        "trending": ("trending", {}),
        "latest": ("latest", {}),
    }
    figures = {}
    for name, (route, asked) in requests.items():
        seconds = []
        for user in range(TIMINGS):
            fields, started = asked | {"user_id": f"u{user}"}, time.perf_counter()
            if fields.keys() & {"item_ids", "boost"}:
                bench.api.post(f"/v1/{route}", json=fields).raise_for_status()
            else:
                bench.api.get(f"/v1/{route}", params=fields).raise_for_status()
            seconds.append(time.perf_counter() - started)
        figures[name] = 1000 * np.median(seconds)
    return figures


def lists_to_file(bench):
    """`truetaste export recommendations`, its start included."""
    started = time.perf_counter()
    bench.deployment.run("export", "recommendations", "lists.csv")
    return {"users per s": bench.shop.users / (time.perf_counter() - started)}

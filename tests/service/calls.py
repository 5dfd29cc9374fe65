"""Short ways to say common requests, and a small shop to make them of."""

from urllib.parse import quote

import numpy as np

NOON = 1_750_000_000
GENRES = ("tea", "coffee", "cocoa")


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status=422):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def rating(user, item, value, **more):
    return {"user_id": user, "item_id": item, "rating": value, **more}


def rate(api, *rows):
    return ok(api.post("/v1/ratings?wait=true", json=rows))


def pages(api, name, **params):
    rows, cursor = [], {}
    while True:
        page = ok(api.get(f"/v1/{name}", params={"limit": 1000} | params | cursor))
        rows += page[name]
        if page["next_cursor"] is None:
            return rows
        cursor = {"cursor": page["next_cursor"]}


def stored(api, **params):
    return {(r["user_id"], r["item_id"]): r["rating"] for r in pages(api, "ratings", **params)}


def path(kind, name):
    return f"/v1/{kind}/{quote(name, safe='')}"


def user(api, name):
    return ok(api.get(path("users", name)))


def status(api):
    return ok(api.get("/v1/status"))


def refit(api):
    return ok(api.post("/v1/model/refit?wait=true"))


def recommend(api, name, **params):
    return ok(api.get("/v1/recommendations", params={"user_id": name, "explore": False} | params))


def ids(answer):
    return [item["item_id"] for item in answer["items"]]


def open_shop(api, users=90, per_genre=30, each=36):
    """User `u7` loves the genre 7 % 3 and is cool on the others; items are `tea-0` and so on."""
    rng = np.random.default_rng(0)
    items = [(genre, f"{genre}-{number}") for genre in GENRES for number in range(per_genre)]
    facts = [{"item_id": item, "title": item.title(), "tags": [genre]} for genre, item in items]
    ok(api.post("/v1/items", json=facts))
    rows = []
    for number in range(users):
        is_loved = np.array([genre == GENRES[number % 3] for genre, _ in items])
        odds = 1 + 2 * is_loved
        for index in rng.choice(len(items), each, replace=False, p=odds / odds.sum()):
            stars = np.clip(np.round(2 * rng.normal(2 + 2.3 * is_loved[index], 0.3)) / 2, 1, 5)
            when = NOON - int(rng.integers(300 * 86_400))
            rows.append(rating(f"u{number}", items[index][1], float(stars), timestamp=when))
    rate(api, *rows)
    refit(api)
    return rows

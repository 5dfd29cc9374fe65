"""A small shop in which fake accounts have pushed one item."""

from tests.service.calls import NOON, ok, open_shop, rate, rating, recommend, refit

# If any of this were read as markup, it would add an element or set `window.broken`.
TITLE = '<img src=x onerror="window.broken=1"><a href="/x">tea</a> &amp; <b>%{y}</b>'
TARGET = "=1+1/<script>window.broken=1</script>?#%2F"
FAN = "<i>茶</i>/../a b&id=7#%"
LONG_ID = "w" * 200
FAKE_ACCOUNTS, HONEST_RATINGS = 40, 15


def stage_incident(api):
    """`TARGET` has poor honest ratings and perfect fake ones; `FAN` gave one of the fakes."""
    history = open_shop(api)
    ok(api.post("/v1/items", json={"item_id": TARGET, "title": TITLE, "tags": ["<u>tag</u>"]}))
    rows = [
        rating(f"u{number}", TARGET, 2.0, timestamp=NOON - 15 * 86_400 * (number + 1))
        for number in range(HONEST_RATINGS)
    ]
    for number in range(FAKE_ACCOUNTS):
        account, when = f"fake-{number}" if number else FAN, NOON + 60 * number
        copied = [row for row in history if row["user_id"] == f"u{number}"][::2]
        rows += [row | {"user_id": account, "timestamp": when} for row in copied]
        rows.append(rating(account, TARGET, 5.0, timestamp=when + 1))
    rate(api, *rows, rating(LONG_ID, LONG_ID, 4.0, timestamp=NOON))
    served = recommend(api, "u1")
    answer = {"user_id": "u1", "recommendation_id": served["recommendation_id"]}
    first, second = (item["item_id"] for item in served["items"][:2])
    rate(api, answer | {"item_id": first, "rating": 4.5})
    ok(api.post("/v1/events?wait=true", json=answer | {"item_id": second, "type": "click"}))
    refit(api)
    api.service.journal.flush()
    incidents = ok(api.get("/v1/incidents"))["incidents"]
    return next(incident["id"] for incident in incidents if TARGET in incident["item_ids"])


def view(api, name, **params):
    return ok(api.get(f"/dashboard/api/{name}", params=params))

"""The operations that give lists. Each is a method of both clients, under the same name."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from .encoding import Id, id_in_url, ids_of, to_json
from .exchange import Call, Plan
from .results import Recommendations, SimilarItems

Objective = Literal["blend", "rating"]


class Rules(TypedDict, total=False):
    """What every list takes."""

    filter: str | None
    """Such as `price < 10 AND in_stock`."""
    tags: str | Iterable[str]
    exclude: Id | Iterable[Id]
    seen: Literal["exclude", "include", "only"]
    diversity: float
    label: str | None
    boost: Mapping[str, float] | Iterable[Mapping[str, Any]]
    """Factors by filter, or the API's own objects."""
    pin: Mapping[Id, int] | Iterable[Mapping[str, Any]]
    """Positions by item, or the API's own objects."""


def recommend(
    user_id: Id | None = None,
    n: int = 10,
    *,
    item_ids: Id | Iterable[Id] | None = None,
    cursor: str | None = None,
    explore: bool = True,
    objective: Objective = "blend",
    explain: bool = False,
    **rules: Unpack[Rules],
) -> Plan[Recommendations]:
    """The best items for a user, a basket of `item_ids`, or both.

    `cursor` is the last page's `next_cursor`.
    """
    basket = None if item_ids is None else ids_of(item_ids)
    how = {"explore": explore, "objective": objective, "explain": explain}
    return _list("recommendations", user_id, rules, n=n, item_ids=basket, cursor=cursor, **how)


def rank(
    user_id: Id | None,
    item_ids: Iterable[Id],
    n: int | None = None,
    *,
    explore: bool = True,
    objective: Objective = "blend",
    explain: bool = False,
    **rules: Unpack[Rules],
) -> Plan[Recommendations]:
    """Your candidates in order, rated before or not."""
    how = {"explore": explore, "objective": objective, "explain": explain}
    return _list("rankings", user_id, rules, n=n, item_ids=ids_of(item_ids), **how)


def similar(
    item_id: Id,
    n: int = 10,
    *,
    user_id: Id | None = None,
    cursor: str | None = None,
    **rules: Unpack[Rules],
) -> Plan[SimilarItems]:
    """Items like this one."""
    asked = {"item_id": id_in_url(item_id, "item_id"), "n": n, "cursor": cursor}
    return SimilarItems((yield from _list("similar", user_id, rules, **asked)))


def trending(
    n: int = 10,
    *,
    window: str = "24h",
    user_id: Id | None = None,
    cursor: str | None = None,
    **rules: Unpack[Rules],
) -> Plan[Recommendations]:
    """What is rising, over a `window` from 1m to 30d."""
    return _list("trending", user_id, rules, n=n, window=window, cursor=cursor)


def latest(
    n: int = 10, *, user_id: Id | None = None, cursor: str | None = None, **rules: Unpack[Rules]
) -> Plan[Recommendations]:
    """The newest items by `published_at`."""
    return _list("latest", user_id, rules, n=n, cursor=cursor)


def _list(route: str, user_id: Id | None, rules: Rules, **asked: Any) -> Plan[Recommendations]:
    """By GET, which is the cheaper, unless something needs a body."""
    asked |= {**rules, "user_id": None if user_id is None else id_in_url(user_id, "user_id")}
    asked |= {"tag": ids_of(asked.pop("tags", ())), "exclude": ids_of(asked.get("exclude", ()))}
    for name, fields in ("boost", ("filter", "factor")), ("pin", ("item_id", "position")):
        given = asked.get(name) or ()
        if isinstance(given, Mapping):
            given = (dict(zip(fields, pair, strict=True)) for pair in given.items())
        asked[name] = list(given) or None
    asked = {name: value for name, value in asked.items() if value is not None}
    if asked.keys() & {"item_ids", "boost", "pin"}:
        call = Call("POST", f"/v1/{route}", body=to_json(asked))
    else:
        call = Call("GET", f"/v1/{route}", asked)
    return Recommendations.model_validate((yield call))

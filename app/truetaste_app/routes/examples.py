"""Examples for /docs. Tests run each request there, and check each answer against its schema."""

from typing import Any

from truetaste_app.service.cursors import seal

_TIME = "2026-03-01T12:00:00Z"
_ITEM = {
    "item_id": "7",
    "title": "Sencha",
    "tags": ["tea"],
    "vector": None,
    "hidden": False,
    "description": "A grassy green tea.",
    "published_at": _TIME,
    "attributes": {"price": 8.5, "in_stock": True},
}
_LISTED = {
    "item_id": "7",
    "title": "Sencha",
    "score": 5.1,
    "predicted_rating": 4.4,
    "explored": False,
}
_STORED = {"user_id": "42", "item_id": "7", "timestamp": _TIME, "recommendation_id": None}
_TRUSTED = _STORED | {
    "origin": "1f6c09a2b7e4d385",
    "verified": False,
    "trusted": True,
    "reason": None,
    "explanation": None,
}
_ACCOUNT = {
    "user_id": "42",
    "status": "normal",
    "created_at": _TIME,
    "ratings": 57,
    "events": 12,
    "distrusted": 3,
}
_USER = _ACCOUNT | {"preference_vector": [0.2, -0.7, 0.4], "trust": 0.98}
_REGRET = {
    "recommendations": 1200,
    "estimated_regret": 28.4,
    "regret_interval": [23.1, 33.7],
    "undefended_regret": 464.0,
    "exploration_cost": 4.4,
}
_INCIDENT = {
    "id": 1,
    "kind": "push",
    "about": "ratings",
    "lapsed": False,
    "verdict": None,
    "in_effect": True,
    "item_ids": ["7"],
    "user_ids": ["901", "902", "903", "904", "905"],
    "accounts": 5,
    "ratings": 5,
    "started": _TIME,
    "ended": "2026-03-01T12:04:00Z",
    "found_at": "2026-03-01T12:05:00Z",
    "evidence": ["5 accounts rated 1 item 5.0 on average, against 1.9 in the other 40 ratings."],
    "chart": {},
}

ANSWERS: dict[str, dict[str, Any]] = {
    "Written": {"accepted": 1, "duplicates": 0},
    "Accepted": {"accepted": 1},
    "Deleted": {"deleted": True},
    "RatingPage": {"ratings": [_TRUSTED | {"rating": 4.5}], "next_cursor": None},
    "EventPage": {"events": [_TRUSTED | {"type": "click", "count": 2}], "next_cursor": None},
    "StoredItem": _ITEM,
    "ItemPage": {"items": [_ITEM], "next_cursor": None},
    "ServedList": {
        "recommendation_id": "064bf51a3c2e005d1f20a70001",
        "source": "personal",
        "holdout": False,
        "items": [_LISTED],
        "next_cursor": seal(6),
    },
    "Account": _ACCOUNT,
    "User": _USER,
    "UserPage": {"users": [_ACCOUNT], "next_cursor": None},
    "Merged": {"merged": True, "ratings": 0, "events": 6},
    "UserExport": {
        "user_id": "42",
        "user": _USER,
        "ratings": [_TRUSTED | {"rating": 4.5}],
        "events": [],
        "deletions": [{"item_id": "9", "type": None, "timestamp": _TIME}],
        "lists": [{"recommendation_id": "064bf51a3c2e", "served_at": _TIME, "item_ids": ["7"]}],
        "incident_ids": [],
    },
    "Regret": _REGRET | {"series": [_REGRET | {"time": _TIME}]},
    "ItemRatings": {
        "items": [
            {
                "item_id": "7",
                "mean": 2.25,
                "count": 40,
                "histogram": {"1": 10, "2": 15, "3": 10, "4": 5},
                "raw_mean": 3.625,
                "raw_count": 80,
                "under_attack": True,
            }
        ]
    },
    "Incident": _INCIDENT,
    "IncidentPage": {"incidents": [_INCIDENT], "next_cursor": None},
    "Status": {
        "ratings": 100_836,
        "events": 0,
        "users": 610,
        "items": 9_742,
        "pending": 0,
        "learning_lag": 0.0,
        "model_version": 3,
        "model_trained_at": _TIME,
        "refit_seconds": 0.7,
        "ratings_are": "scores",
        "rating_scale": [1, 5],
    },
    "Health": {"status": "ok"},
}


def add_examples(document: dict[str, Any]) -> dict[str, Any]:
    for name, example in ANSWERS.items():
        document["components"]["schemas"][name]["examples"] = [example]
    for methods in document["paths"].values():
        for operation in methods.values():
            for parameter in operation.get("parameters", ()):
                _describe_as_text(parameter["schema"])
                if parameter["required"]:
                    _fill_in(parameter)
    return document


def _describe_as_text(schema: dict[str, Any]) -> None:
    """In an address an id or a time is always text, and Swagger UI refuses a choice of types."""
    if isinstance(schema.get("type"), list):
        schema["type"] = "string"
    for part in filter(None, [schema.get("items"), *schema.get("anyOf", ())]):
        _describe_as_text(part)


def _fill_in(parameter: dict[str, Any]) -> None:
    """Swagger UI fills a field from the parameter's example, and not from its schema's."""
    schema = parameter["schema"]
    given = schema.get("items", schema).get("examples", [None])[0]
    example = _STORED.get(parameter["name"], given)
    parameter["example"] = [example] if "items" in schema else example

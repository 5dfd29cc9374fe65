"""JSON Lines, among them Metarank's events and Gorse's exports, and JSON arrays."""

from collections.abc import Iterator
from typing import Any

import orjson

from truetaste_app.files.options import FileError, Kind
from truetaste_app.files.table import Record, Table
from truetaste_app.files.unpacking import Text

MAX_ARRAY_BYTES = 64 * 2**20
METARANK_EVENTS = ("item", "user", "ranking", "interaction")


def json_lines_table(text: Text, kind: Kind) -> Table:
    def records() -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(text.lines(), 1):
            try:
                yield number, _record(orjson.loads(line), kind) if line.strip() else []
            except orjson.JSONDecodeError as error:
                yield number, ValueError(f"is not a whole JSON object: {error.msg}")

    return Table(records, "line", text.length, False, text.longest)


def json_array_table(text: Text, kind: Kind) -> Table:
    if text.path.stat().st_size > MAX_ARRAY_BYTES:
        raise FileError(f"a JSON array may be up to {MAX_ARRAY_BYTES >> 20} MiB; use JSON Lines")
    try:
        values = orjson.loads("".join(text.lines()))
    except orjson.JSONDecodeError as error:
        raise FileError(f"line {error.lineno:,}: not valid JSON: {error.msg}") from None
    records = [(number, _record(value, kind)) for number, value in enumerate(values, 1)]
    return Table(records.__iter__, "element", len(values), False)


def _record(value: Any, kind: Kind) -> Record:
    if not isinstance(value, dict):
        return ValueError("is not a JSON object")
    if value.get("event") in METARANK_EVENTS and "id" in value and "timestamp" in value:
        return _from_metarank(value, kind)
    return _from_gorse(value) if "ItemId" in value and "Labels" in value else value


def _from_gorse(item: dict[str, Any]) -> Record:
    """Labels may be any JSON: texts become tags, numbers attributes, and a list the vector."""
    row: dict[str, Any] = {"labels": [], "attributes": {}}
    nested = [("", item.pop("Labels"))]
    for path, value in nested:
        if isinstance(value, dict):
            nested += [(f"{path}{name}:", inner) for name, inner in value.items()]
        elif isinstance(value, list) and value and all(type(v) in (int, float) for v in value):
            row.setdefault("vector", value)
        elif isinstance(value, list):
            nested += [(path, inner) for inner in value]
        elif isinstance(value, str):
            row["labels"].append(path + value)
        elif path and value is not None:
            row["attributes"][path[:-1].replace(":", "_")] = value
    renamed = {"Comment": "description", "Timestamp": "published_at"}
    return row | {renamed.get(name, name): value for name, value in item.items()}


def _from_metarank(event: dict[str, Any], kind: Kind) -> Record:
    """One such file mixes items, interactions and lists shown; those not asked for are empty."""
    if event["event"] != ("item" if kind is Kind.ITEMS else "interaction"):
        return []
    try:
        fields = {field["name"]: field["value"] for field in event.get("fields") or ()}
    except (KeyError, TypeError):
        return ValueError("fields: must be a list of objects, each with a name and a value")
    names = ("item",) if kind is Kind.ITEMS else ("user", "item", "type", "timestamp")
    return fields | {name: event.get(name) for name in names}

"""Tells the operator's endpoint of each new incident, as Standard Webhooks describes.

Delivery is at least once. It has a thread of its own, and holds no transaction while it waits.
"""

import hmac
import logging
import time
from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime

import httpx
import orjson

from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store import incidents
from truetaste.store.incidents import Filed
from truetaste.store.sql.database import Database

log = logging.getLogger(__name__)

MINUTE, HOUR = 60, 3600
RETRY_SECONDS = (
    5,
    30,
    5 * MINUTE,
    30 * MINUTE,
    2 * HOUR,
    5 * HOUR,
    10 * HOUR,
    24 * HOUR,
    24 * HOUR,
)
TIMEOUT_SECONDS = 15.0
IDLE_SECONDS = 0.5
MOST_ITEMS = 50
"""Keeps a payload under the 20 kB that the standard advises."""


def signature(key: bytes, message_id: str, timestamp: int, body: bytes) -> str:
    signed = f"{message_id}.{timestamp}.".encode() + body
    return "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()


class WebhookSender:
    def __init__(self, settings: Settings, database: Database, model_cache: ModelCache) -> None:
        self._settings, self._database, self._model_cache = settings, database, model_cache

    def step(self) -> float:
        """Make one attempt that is due; returns the seconds to rest."""
        with self._database.read() as connection:
            due = incidents.alert_due(connection)
        if due is None:
            return IDLE_SECONDS
        filed, attempts = due
        wait = RETRY_SECONDS[attempts] if attempts < len(RETRY_SECONDS) else None
        # The retry is booked first, so that a crash cannot lose it nor a second sender double it.
        with self._database.write(durable=False) as connection:
            if not incidents.claim_alert(connection, filed.id, attempts, wait):
                return IDLE_SECONDS
        if failure := self._send(filed):
            outlook = "giving up" if wait is None else f"trying again in {wait} s"
            log.warning("the webhook for incident %d failed (%s); %s", filed.id, failure, outlook)
        else:
            with self._database.write(durable=False) as connection:
                incidents.close_alert(connection, filed.id)
        return 0.0

    def _send(self, filed: Filed) -> str | None:
        """Returns why it failed. That never holds the URL, which is often a secret itself."""
        if (url := self._settings.webhook_url) is None:
            return None
        self._model_cache.sync_catalogue()
        body, now = _payload(filed, self._model_cache.catalogue.ids), int(time.time())
        message_id = f"msg_{filed.id}_{round(1000 * filed.found_at)}"
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(now),
            "webhook-signature": signature(self._settings.webhook_key, message_id, now, body),
        }
        try:
            # Streamed, so that the answer's body is never read.
            with httpx.stream(
                "POST",
                url.get_secret_value(),
                content=body,
                headers=headers,
                timeout=TIMEOUT_SECONDS,
            ) as answer:
                return None if answer.is_success else f"status {answer.status_code}"
        except httpx.HTTPError as error:
            return type(error).__name__


def _payload(filed: Filed, item_ids: Sequence[str]) -> bytes:
    incident = filed.incident
    data = {
        "id": filed.id,
        "kind": incident.kind,
        "about": incident.about,
        "item_ids": [item_ids[key] for key in incident.items[:MOST_ITEMS]],
        "accounts": len(incident.users),
        "ratings": len(incident.members),
        "evidence": incident.evidence,
    }
    opened = datetime.fromtimestamp(filed.found_at, UTC)
    event = {"type": "incident.opened", "timestamp": opened, "data": data}
    return orjson.dumps(event, option=orjson.OPT_UTC_Z)

"""Bans and merges: change the record, then have the learners read those users again."""

import asyncio
from contextlib import suppress

from sqlalchemy import Connection

from truetaste.errors import TimedOut, Unavailable
from truetaste.store import incident_accounts
from truetaste.store.feedback import accounts, locks, merging, outbox
from truetaste.store.feedback.accounts import AccountChange
from truetaste.store.feedback.locks import Authors
from truetaste.store.feedback.merging import Merged
from truetaste.store.feedback.outbox import Message
from truetaste.store.sql import counts
from truetaste.store.telemetry import served_lists
from truetaste_app.service.progress import REFIT_SECONDS
from truetaste_app.service.service import BRIEF_WAIT, Service


async def change_account(service: Service, change: AccountChange, wait: bool) -> None:
    """A ban, or its end, asks for a refit; `wait` lasts until that is served."""

    def store(connection: Connection) -> tuple[Authors, list[Message], int]:
        if "status" in change:
            incident_accounts.lock(connection)  # the refits' counter, always before a user
        turned = accounts.change(connection, [change])
        request = counts.advance(connection, "refits") if len(turned) else 0
        return turned, outbox.ask_to_reload(connection, turned, service.live.partitions), request

    turned, messages, request = await asyncio.to_thread(locks.transact, service.database, store)
    if request:
        await _until_reloaded(service, change["user_id"], turned[0], messages)
        if wait:
            await service.progress.until_model(lambda b: b.refits >= request, REFIT_SECONDS)


async def merge_users(service: Service, guest_id: str, user_id: str) -> Merged | None:
    def store(connection: Connection) -> tuple[Merged | None, list[Message]]:
        merged = merging.merge(connection, guest_id, user_id)
        if not merged:
            return None, []
        served_lists.hand_over(connection, guest_id, user_id)
        return merged, outbox.ask_to_reload(connection, merged.authors, service.live.partitions)

    merged, messages = await asyncio.to_thread(locks.transact, service.database, store)
    if merged:
        await _until_reloaded(service, user_id, merged.authors[1], messages)
        with suppress(Unavailable):
            await asyncio.to_thread(service.live.withdraw, guest_id)
    return merged


async def _until_reloaded(
    service: Service, user_id: str, user: Authors, messages: list[Message]
) -> None:
    service.ingest.recent.add({user_id: int(user["revision"])})
    with suppress(Unavailable, TimedOut):
        await asyncio.to_thread(service.live.send, messages)
        await service.progress.until_learnt([each.id for each in messages], BRIEF_WAIT)

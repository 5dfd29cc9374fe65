"""Erasing a user from SQL, the live store, the queue and the logs."""

import asyncio
from contextlib import suppress

from truetaste.errors import TimedOut, Unavailable
from truetaste.store.feedback import erasure, outbox
from truetaste.store.feedback.outbox import Message
from truetaste.store.telemetry import served_lists
from truetaste_app.service.journal import FLUSH_SECONDS
from truetaste_app.service.service import BRIEF_WAIT, Service


async def erase_user(service: Service, user_id: str) -> bool:
    """Queued rows name the user only by a key that is now void, so they teach nothing."""
    messages = await asyncio.to_thread(_erase_record, service, user_id)
    # Other processes may still hold lists of this user that they have yet to write.
    await asyncio.sleep(2 * FLUSH_SECONDS)
    await asyncio.to_thread(_erase_lists, service, user_id)
    with suppress(TimedOut):
        await service.progress.until_learnt([each.id for each in messages], BRIEF_WAIT)
    await asyncio.to_thread(_erase_traces, service, user_id)
    return bool(messages)


def _erase_record(service: Service, user_id: str) -> list[Message]:
    with service.database.write() as connection:
        erased = erasure.erase(connection, user_id)
        messages = outbox.ask_to_reload(connection, erased, service.live.partitions)
    with suppress(Unavailable):
        service.live.withdraw(user_id)
        service.live.send(messages)
    return messages


def _erase_lists(service: Service, user_id: str) -> None:
    service.journal.flush()
    with service.database.write() as connection:
        served_lists.erase(connection, user_id)


def _erase_traces(service: Service, user_id: str) -> None:
    """It fails aloud: the id is stored nowhere now, so only a retry could finish this."""
    erasure.scrub_write_ahead_file(service.database)
    service.live.withdraw(user_id)

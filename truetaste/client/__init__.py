"""Clients of the HTTP API.

Each operation is written once, in `operations`, as a generator that does no I/O. `exchange` turns
it into requests and pauses, and the two clients only send and sleep.
"""

from truetaste.client.asynchronous import AsyncClient
from truetaste.client.blocking import Client

__all__ = ["AsyncClient", "Client"]

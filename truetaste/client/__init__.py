"""Clients of the HTTP API.

Each operation is written once, in `operations`, as a generator that does no I/O. `exchange` turns
it into requests and pauses, and the two clients only send and sleep.

Imports are relative because these files are also packaged alone, as `truetaste_client`.
"""

from .asynchronous import AsyncClient
from .blocking import Client

__all__ = ["AsyncClient", "Client"]

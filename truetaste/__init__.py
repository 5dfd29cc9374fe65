"""TrueTaste: a recommender that learns what people really like when some ratings are fake."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .client import AsyncClient, Client
else:

    def __getattr__(name: str) -> type:
        # On first use, so that the rest of the library comes without httpx.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".client", __name__), name)


__all__ = ["AsyncClient", "Client"]

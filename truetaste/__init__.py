"""TrueTaste: a recommender that learns what people really like when some ratings are fake."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truetaste.client import AsyncClient, Client
else:

    def __getattr__(name: str) -> type:
        # On first use, so that the rest of the library comes without httpx.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from truetaste import client

        return getattr(client, name)


__all__ = ["AsyncClient", "Client"]

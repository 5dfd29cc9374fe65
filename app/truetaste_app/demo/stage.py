"""Setting the demo up in a temporary folder, and leaving nothing behind."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from starlette.types import ASGIApp

from truetaste.settings import Settings
from truetaste.simulation.shop import Shop
from truetaste.store import items
from truetaste.store.feedback.recording import Recorder
from truetaste_app.api import create_app
from truetaste_app.demo import wire
from truetaste_app.demo.routes import demo_router
from truetaste_app.demo.traffic import Traffic
from truetaste_app.service.service import open_service
from truetaste_workers.stores import open_database

REFIT_SECONDS = 4.0


def isolated_settings(folder: Path, holdout_share: float = 0.0) -> Settings:
    """Built without reading the environment, so that no fake row can reach a real store."""
    return Settings.model_construct(
        data_dir=folder, refit_seconds=REFIT_SECONDS, holdout_share=holdout_share, log_days=1.0
    )


@contextmanager
def open_demo(
    address: str, holdout_share: float = 0.0, seed: int = 0
) -> Iterator[tuple[ASGIApp, Traffic]]:
    """The application to serve at `address`, and the traffic that will call it there."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="truetaste-demo-")))
        settings, shop = (
            isolated_settings(folder / "service", holdout_share),
            Shop(time.time(), seed),
        )
        import_history(settings, shop)
        service = stack.enter_context(open_service(settings))
        truth = stack.enter_context(open_database(isolated_settings(folder / "truth")))
        # A proxy named in the environment must not get these requests.
        api = stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=30))
        traffic = Traffic(shop, api, service, truth)
        yield create_app(service, [demo_router(traffic)]), traffic


def import_history(settings: Settings, shop: Shop) -> None:
    entries = wire.entries(shop.history)
    for entry, seconds in zip(entries, shop.history["time"].tolist(), strict=True):
        entry["timestamp"] = round(seconds * 1e6)
    with open_database(settings) as database:
        with database.write() as connection:
            items.save(connection, wire.catalogue(shop))
        Recorder(database, settings.event_weights).load(entries)

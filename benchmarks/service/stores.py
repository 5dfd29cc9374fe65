"""A database that holds the shop. It is filled and fitted once, and copied for each measurement."""

import shutil
import subprocess
import time
from contextlib import closing

from tests.servers import PostgresServer
from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store import items
from truetaste.store.feedback.recording import Recorder
from truetaste.store.live.memory import MemoryLive
from truetaste.store.sql import tables
from truetaste_workers.stores import open_database
from truetaste_workers.trainer import Trainer


def prepare(shop, cluster, kept):
    """The folder, under `kept`, with this shop's database."""
    name = f"{'postgresql' if cluster else 'sqlite'}-{shop.users}-{shop.items}-{shop.each}"
    folder, draft = kept / name, kept / f"{name}.unfinished"
    if folder.exists():
        return folder
    shutil.rmtree(draft, ignore_errors=True)
    kept.mkdir(parents=True, exist_ok=True)
    if cluster:
        with closing(PostgresServer()) as postgres:
            _fill(shop, Settings(database_url=postgres.url("postgres")))
            postgres.execute("VACUUM ANALYZE")
            postgres.save(draft)
    else:
        _fill(shop, Settings(data_dir=draft))
    return draft.rename(folder)


def copy(stack, prepared, cluster, folder):
    """The settings that name a new copy of it."""
    if cluster:
        postgres = stack.enter_context(closing(PostgresServer(saved=prepared)))
        settings = {"database_url": postgres.url("postgres")}
    else:
        settings = {"data_dir": shutil.copytree(prepared, folder / "data")}
    with open_database(Settings(**settings)) as database, database.write() as connection:
        # Each measurement starts just after a refit, however long the copy has been kept.
        connection.execute(tables.models.update().values(trained_at=time.time()))
    subprocess.run(["sync"], check=True)  # or the first commit would pay for the copy
    return settings


def _fill(shop, settings):
    with open_database(settings) as database:
        with database.write() as connection:
            items.save(connection, shop.catalogue())
        recorder = Recorder(database, settings.event_weights)
        for batch in shop.history():
            recorder.load([row | {"timestamp": row["timestamp"] * 10**6} for row in batch])
        Trainer(settings, database, MemoryLive(), ModelCache(database)).ensure_model()

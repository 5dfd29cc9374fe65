"""The stored model is derived: whatever is wrong with it, a refit puts right."""

import io

import numpy as np
import pytest
from sqlalchemy import delete, func, select, update

from tests.conftest import running_api
from tests.service.calls import rate, rating, recommend, refit, status
from truetaste.store import models
from truetaste.store.sql import tables

PIECES = tables.model_pieces


def rewritten(change):
    def spoil(connection):
        arrays = dict(np.load(io.BytesIO(connection.scalar(select(PIECES.c.data)))))
        np.savez(buffer := io.BytesIO(), **change(arrays))
        connection.execute(update(PIECES).values(data=buffer.getvalue()))

    return spoil


def flip_bytes(connection):
    data = bytearray(connection.scalar(select(PIECES.c.data)))
    data[300::101] = bytes(255 - byte for byte in data[300::101])
    connection.execute(update(PIECES).values(data=data))


SPOILERS = {
    "another format": rewritten(lambda arrays: arrays | {"format": arrays["format"] + 1}),
    "missing arrays": rewritten(lambda arrays: {"format": arrays["format"]}),
    "damaged": flip_bytes,
    "gone": lambda connection: connection.execute(delete(PIECES)),
    "another basis": lambda connection: connection.execute(update(tables.models).values(basis={})),
}


@pytest.mark.parametrize("how", SPOILERS)
def test_a_model_that_cannot_be_used_is_refitted_at_the_start(tmp_path, how):
    with running_api(data_dir=tmp_path) as api:
        rate(api, *(rating(user, item, 1 + item) for user in "uv" for item in range(4)))
        rate(api, rating("v", "new", 5))
        version = refit(api)["model_version"]
        with api.service.database.write() as connection:
            SPOILERS[how](connection)
    with running_api(data_dir=tmp_path) as api:
        assert status(api)["model_version"] == version + 1
        assert recommend(api, "u")["source"] == "personal"


def test_a_model_is_stored_in_pieces_and_read_whole(stores, monkeypatch):
    monkeypatch.setattr(models, "PIECE_BYTES", 1_000)
    with running_api(**stores) as api:
        rate(api, rating("u", "a", 5), rating("v", "b", 1))
        assert refit(api)["model_version"] == 2
        with api.service.database.read() as connection:
            sizes = connection.scalars(select(func.length(PIECES.c.data))).all()
        assert len(sizes) > 5 and max(sizes) == 1_000
        assert recommend(api, "u")["source"] == "personal"

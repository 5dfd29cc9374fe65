"""Behind a real nginx, and with callers that stall."""

import socket
import time

import httpx
import numpy as np
import pytest

from tests.conftest import running_api, start_or_skip
from tests.proxies import Nginx
from tests.service.calls import ok, rating, refused, status
from truetaste import Client
from truetaste_app.http import protocol

FORWARDING = "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;"


def behind_nginx(api, directives=""):
    return start_or_skip(lambda: Nginx(str(api.base_url).rstrip("/"), directives))


@pytest.mark.parametrize("directives", ["", FORWARDING])
def test_with_no_keys_what_came_through_a_proxy_is_refused(embedded_api, directives):
    with behind_nginx(embedded_api, directives) as nginx, httpx.Client(base_url=nginx.url) as far:
        for answer in (far.get("/dashboard"), far.post("/v1/ratings", json=rating("u", "i", 3))):
            assert "TRUETASTE_API_KEY" in refused(answer, 403)
        ok(far.get("/readyz"))
    assert status(embedded_api)["ratings"] == 0


def test_with_keys_a_default_nginx_works(tmp_path):
    with running_api(data_dir=tmp_path, api_key="key") as api, behind_nginx(api) as nginx:
        refused(httpx.get(f"{nginx.url}/v1/status"), 401)
        ok(httpx.get(f"{nginx.url}/v1/status", headers={"Authorization": "Bearer key"}))


def test_the_client_keeps_its_batches_under_the_default_limit_of_nginx(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(500, 128))
    with (
        running_api(data_dir=tmp_path, api_key="key") as api,
        behind_nginx(api) as nginx,
        Client(nginx.url, "key") as client,
    ):
        rows = ({"item_id": n, "vector": vector} for n, vector in enumerate(vectors))
        assert client.add_items(rows).accepted == client.status().items == 500


def test_a_request_that_stalls_or_trickles_is_ended(embedded_api, monkeypatch):
    monkeypatch.setattr(protocol, "CHECK_SECONDS", 0.05)
    address = (embedded_api.base_url.host, embedded_api.base_url.port)
    head = b"POST /v1/ratings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n"
    for limit in ("MAX_SILENCE_SECONDS", "MAX_UPLOAD_SECONDS"):
        for part in (head[:20], head + b"["):
            with monkeypatch.context() as patch, socket.create_connection(address, 15) as caller:
                patch.setattr(protocol, limit, 0.1)
                caller.sendall(part)
                assert caller.makefile("rb").read().startswith(b"HTTP/1.1 408")

    monkeypatch.setattr(protocol, "MAX_SILENCE_SECONDS", 0.1)
    with socket.create_connection(address, 15) as caller:
        for _ in range(2):  # between requests a connection may rest
            caller.sendall(b"HEAD /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert caller.recv(4096).startswith(b"HTTP/1.1 404")
            time.sleep(0.3)

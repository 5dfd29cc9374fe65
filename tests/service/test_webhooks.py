import json
import threading
from base64 import b64decode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest
from pydantic import ValidationError

from tests.conftest import running_api
from tests.service.calls import open_shop, pages, rate, rating, refit, user
from tests.service.test_incidents import GANG, push_a_dud, rate_a_dud
from truetaste.settings import Settings
from truetaste_workers import webhooks

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
KEY = b64decode(SECRET.removeprefix("whsec_"))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (1,) * 60)


@contextmanager
def receiver(status):
    """An endpoint on loopback that answers with `status()`: its settings, and what it was sent."""
    received = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(status())
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/hook/t0ken"
        try:
            yield {"webhook_url": url, "webhook_secret": SECRET}, received
        finally:
            server.shutdown()


def test_the_signature_is_that_of_the_standards_example():
    message = "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
    assert webhooks.signature(KEY, *message) == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_new_incident_is_announced_until_it_is_heard_even_across_a_restart(stores, caplog):
    with receiver(lambda: 500) as (hook, refused), running_api(**stores, **hook) as api:
        open_shop(api)
        rate_a_dud(api)
        push_a_dud(api)
        refit(api)
        (incident,) = pages(api, "incidents")
        first, second = (refused.get(timeout=20)[0]["webhook-id"] for _ in range(2))
    assert caplog.text.count(f"incident {incident['id']} opened") == 1
    assert "status 500" in caplog.text and "t0ken" not in caplog.text

    with receiver(lambda: 204) as (hook, heard), running_api(**stores, **hook) as api:
        headers, body = heard.get(timeout=20)
        refit(api)
    assert heard.empty() and first == second == headers["webhook-id"]
    signed = webhooks.signature(KEY, first, int(headers["webhook-timestamp"]), body)
    event = json.loads(body)
    assert (headers["webhook-signature"], event["type"]) == (signed, "incident.opened")
    assert event["data"] == {name: incident[name] for name in event["data"]}
    assert (event["data"]["item_ids"], event["data"]["accounts"]) == (["dud"], len(GANG))


def test_an_endpoint_that_hangs_delays_neither_learning_nor_refits(tmp_path):
    released = threading.Event()
    with (
        receiver(lambda: released.wait(30) and 204) as (hook, received),
        running_api(data_dir=tmp_path, **hook) as api,
    ):
        open_shop(api)
        rate_a_dud(api)
        push_a_dud(api)
        refit(api)
        received.get(timeout=20)
        rate(api, rating("late", "dud", 2))
        refit(api)
        assert user(api, "late")["ratings"] == 1 and received.empty()
        released.set()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"webhook_url": "http://127.0.0.1/hook"}, "WEBHOOK_SECRET"),
        ({"webhook_url": "127.0.0.1/hook", "webhook_secret": SECRET}, "https://"),
        ({"webhook_url": "http://127.0.0.1:x/", "webhook_secret": SECRET}, "an address"),
        ({"webhook_url": "http://127.0.0.1/hook", "webhook_secret": "my secret!"}, "base64"),
    ],
)
def test_a_webhook_that_could_not_be_sent_or_verified_is_refused_at_the_start(given, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(**given)

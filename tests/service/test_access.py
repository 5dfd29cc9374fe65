import re

import httpx
import pytest

from tests.conftest import running_api
from tests.deployment import Deployment
from tests.service.calls import ok, rating, refused, status

KEYS = {"api_key": "api-0f8e1c", "admin_key": "admin-77b2d9"}
API, ADMIN = ({"Authorization": f"Bearer {key}"} for key in KEYS.values())
ADMIN_ONLY = [
    ("POST", "/v1/model/refit"),
    ("DELETE", "/v1/users/u"),
    ("PUT", "/v1/users/u"),
    ("POST", "/v1/incidents/1/verdict"),
    ("DELETE", "/v1/incidents/1/verdict"),
]


@pytest.fixture
def keyed(tmp_path):
    with running_api(data_dir=tmp_path, **KEYS) as api:
        yield api


def test_every_route_but_health_and_sign_in_needs_a_key(keyed):
    paths = ok(keyed.get("/openapi.json", headers=API))["paths"]
    routes = [(method, re.sub("{.*?}", "1", path)) for path in paths for method in paths[path]]
    routes += [("get", path) for path in ("/docs", "/openapi.json", "/dashboard", "/no/such/route")]
    assert len(routes) > 20
    for headers in (
        {},
        {"Authorization": "Bearer wrong"},
        {"Cookie": "truetaste_admin=9999999999.00"},
    ):
        for method, path in routes:
            expected = 200 if path in ("/healthz", "/readyz") else 401
            assert keyed.request(method, path, headers=headers).status_code == expected, path


def test_only_the_admin_key_opens_verdicts_erasure_and_refits(keyed):
    ok(keyed.post("/v1/ratings", json=rating("u", "i", 3), headers=API))
    for method, path in ADMIN_ONLY:
        refused(keyed.request(method, path, json={"verdict": "fraud"}, headers=API), 403)
        body = {"status": "banned"} if method == "PUT" else {"verdict": "fraud"}
        allowed = keyed.request(method, path, json=body, headers=ADMIN)
        assert allowed.status_code in (200, 404)


def test_with_only_an_api_key_nothing_opens_the_admin_routes(tmp_path):
    with running_api(data_dir=tmp_path, api_key=KEYS["api_key"]) as api:
        refused(api.post("/v1/model/refit", headers=API), 403)
        refused(api.post("/v1/model/refit"), 401)


def test_signing_in_gives_a_cookie_that_other_sites_cannot_use(keyed):
    assert 'type="password"' in keyed.get("/dashboard", headers={"Accept": "text/html"}).text
    assert keyed.post("/sign-in", data={"key": KEYS["api_key"]}).status_code == 401
    signed_in = keyed.post("/sign-in", data={"key": KEYS["admin_key"]})
    assert signed_in.status_code == 303
    assert KEYS["admin_key"] not in signed_in.headers["set-cookie"]
    ok(keyed.post("/v1/model/refit"))
    refused(keyed.post("/v1/model/refit", headers={"Sec-Fetch-Site": "same-site"}), 403)


def test_with_no_keys_another_sites_page_can_neither_write_nor_read(embedded_api):
    for headers in [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Referer": "https://elsewhere.example/page"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example:8000", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.example"},
    ]:
        refused(embedded_api.post("/v1/ratings", json=rating("u", "i", 3), headers=headers), 403)
        refused(embedded_api.get("/v1/ratings", headers=headers), 403)
    assert status(embedded_api)["ratings"] == 0
    ours = str(embedded_api.base_url).rstrip("/")
    for headers in [{"Origin": ours}, {"Host": "localhost:8000"}, {"Host": "[::1]:8000"}]:
        ok(embedded_api.get("/v1/ratings", headers=headers))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"api_key": "k"}, ["serve", "--host", "0.0.0.0"], "set both TRUETASTE_API_KEY"),
        ({"rating_scale": "five"}, ["serve"], "TRUETASTE_RATING_SCALE"),
        ({}, ["worker"], "TRUETASTE_REDIS_URL"),
    ],
)
def test_a_wrong_set_up_is_refused_in_one_line(tmp_path, settings, arguments, message):
    done = Deployment(tmp_path, **settings).run(*arguments, check=False)
    assert done.returncode == 1
    assert message in done.stderr and len(done.stderr.splitlines()) == 1


def test_logs_hold_no_keys_or_passwords(tmp_path, postgres, redis_server):
    stores = {
        "database_url": postgres.new_database().replace("@", ":sql-secret@"),
        "redis_url": f"redis://:redis-secret@127.0.0.1:{redis_server.port}/99",  # no such database
    }
    with Deployment(tmp_path, **stores, **KEYS) as deployment:
        worker, server = deployment.spawn("worker"), deployment.serve()
        for headers in (API, ADMIN, {"Authorization": "Bearer nearly-secret"}):
            httpx.post(f"{server.url}/v1/ratings", json=rating("u", "i", 3), headers=headers)

        def has_complained():
            assert "Redis failed" in worker.log.read_text()

        worker.wait_until(has_complained)
    logs = worker.log.read_text() + server.log.read_text()
    assert not any(secret in logs for secret in ("secret", *KEYS.values()))

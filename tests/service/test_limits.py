import gzip
import resource
import socket
import sys

import httpx
import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings

from tests.deployment import Deployment
from tests.service.calls import ok, open_shop, rate, rating, refused, status

MEBIBYTE = 2**20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_each_limit_is_refused_by_name_under_a_cap_on_memory(tmp_path):
    with Deployment(tmp_path) as deployment:
        server = deployment.serve()
        with open(f"/proc/{server.popen.pid}/statm") as pages:  # noqa: PTH123
            cap = int(pages.read().split()[5]) * resource.getpagesize() + 400 * MEBIBYTE
        resource.prlimit(server.popen.pid, resource.RLIMIT_DATA, (cap, cap))
        api = httpx.Client(base_url=server.url, timeout=60)

        def post(route, status=422, **request):
            return refused(api.post(f"/v1/{route}", **request), status)

        assert "16 MiB" in post("ratings", 413, content=b" " * 17 * MEBIBYTE)
        assert "16 MiB" in post("ratings", 413, content=(b" " * MEBIBYTE for _ in range(20)))
        assert "values" in post("ratings", 413, content=b"[" + b"0," * 7 * MEBIBYTE + b"0]")
        assert "10000" in post("ratings", content=b"[" + b"{}," * MEBIBYTE + b"{}]")
        assert "10000" in post("ratings", json=[rating("u", "i", 3)] * 10_001)
        assert "unknown" in post("ratings", json=dict.fromkeys(map(str, range(500_000)), 0))
        assert "recursion" in post("ratings", content=b"[" * 100_000)
        assert post(
            "incidents/1/verdict",
            400,
            content=b"[" * 100_000,
            headers={"Content-Type": "application/json"},
        )
        bomb = {
            "content": gzip.compress(b" " * 50 * MEBIBYTE),
            "headers": {"Content-Encoding": "gzip"},
        }
        assert "compressed" in post("ratings", **bomb)
        assert "1000" in post("items", json={"item_id": "i", "tags": ["t"] * 1_001})
        assert "1024" in post("items", json={"item_id": "i", "vector": [1] * 1_025})
        assert "4096" in post("items", json={"item_id": "i", "title": "t" * 4_097})
        assert "10000" in post("rankings", json={"user_id": "u", "item_ids": [0] * 10_001})
        for query in ("n=0", "n=1001", "tag=a&" * 101, "exclude=a&" * 5_001, "exclude=%ff"):
            refused(api.get(f"/v1/recommendations?user_id=u&{query}"))
        assert status(api)["ratings"] == status(api)["items"] == 0

        assert rate(api, *(rating(n % 7, n, 3) for n in range(10_000)))["accepted"] == 10_000
        ranking = ok(api.post("/v1/rankings", json={"user_id": 1, "item_ids": [*range(10_000)]}))
        assert len(ranking["items"]) == 10_000


def test_headers_without_end_are_cut_off(embedded_api):
    address = (embedded_api.base_url.host, embedded_api.base_url.port)
    with socket.create_connection(address, timeout=60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Long: ")
        connection.sendall(b"a" * MEBIBYTE)
        assert b"larger than 1 MiB" in connection.makefile("rb").read()
    for _ in range(3):  # the limit is on each request, not on the connection
        ok(embedded_api.get("/healthz", headers={"X-Long": "a" * (MEBIBYTE // 2)}))


def test_no_generated_request_gets_a_server_error(api):
    open_shop(api)
    schema = schemathesis.openapi.from_dict(ok(api.get("/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) >= 20
    for operation in operations:
        for mode in schemathesis.GenerationMode:
            if mode.is_negative and not (operation.body or operation.query):
                continue

            @settings(max_examples=6, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def is_answered(case):
                assert case.call(base_url=str(api.base_url)).status_code < 500

            is_answered()


def test_every_route_is_described_with_examples_that_fit_its_schemas(embedded_api):
    document = ok(embedded_api.get("/openapi.json"))
    for path, methods in document["paths"].items():
        for operation in methods.values():
            assert operation["description"], path
            required = [each for each in operation.get("parameters", []) if each["required"]]
            for part in filter(None, [operation.get("requestBody"), *required]):
                assert "examples" in str(part), path
            (answer,) = operation["responses"]["200"]["content"].values()
            if "example" not in answer:
                schema = document["components"]["schemas"][answer["schema"]["$ref"].split("/")[-1]]
                assert jsonschema_rs.is_valid(
                    schema | {"components": document["components"]}, *schema["examples"]
                )

"""Load on loopback: from wrk for a fixed time, or a fixed list of requests."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from typing import NamedTuple

CONNECTIONS = 64

CONSTANT = 'function request() return wrk.format("GET", "/bare") end'
RECOMMEND = """function request()
  return wrk.format("GET", "/v1/recommendations?user_id=u" .. math.random(0, USERS - 1))
end"""
FILTERED = """function request()
  return wrk.format("GET", "/v1/recommendations?user_id=u" .. math.random(0, USERS - 1)
    .. "&filter=price+%3C+" .. math.random(51, 150) .. "+AND+in_stock+AND+%27eu%27+IN+regions")
end"""
RATE = """function request()
  local body = string.format('{"user_id":"u%d","item_id":"i%d","rating":%d}',
    math.random(0, USERS - 1), math.random(0, ITEMS - 1), math.random(2, 5))
  return wrk.format("POST", "/v1/ratings", {["Content-Type"] = "application/json"}, body)
end"""
_REPORT = """function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%d, %f, %f, %d]", summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1000,
    errors.status + errors.timeout + errors.read + errors.write + errors.connect))
end"""


class Load(NamedTuple):
    requests: int
    seconds: float
    p99_ms: float

    @property
    def per_second(self):
        return self.requests / self.seconds


@contextmanager
def started(url, script, seconds, users=0, items=0, per_second=None):
    """Yields a function that waits for the result. Any failed request fails the run."""
    lines = [f"USERS, ITEMS = {users}, {items}", "math.randomseed(os.time())", script, _REPORT]
    if per_second:
        pause = 1000 * CONNECTIONS / per_second
        lines.append(f"function delay() return math.floor(2 * math.random() * {pause} + 0.5) end")
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write("\n".join(lines))
        file.flush()
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s"]
        with subprocess.Popen([*command, "-s", file.name, url], stdout=subprocess.PIPE) as wrk:

            def result(stop=False):
                if stop:
                    wrk.send_signal(2)
                *figures, failures = json.loads(wrk.communicate()[0].splitlines()[-1])
                if failures:
                    raise RuntimeError(f"{failures} requests failed")
                return Load(*figures)

            try:
                yield result
            finally:
                wrk.kill()


def run(url, script, seconds, users=0, items=0):
    with started(url, script, seconds, users, items) as result:
        return result()

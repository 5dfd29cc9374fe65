"""Prints the kernels that a shop's requests need and `warm_up` missed. Run it in a new process."""

import sys

from numba.core.dispatcher import Dispatcher

from tests.conftest import running_api
from tests.service.calls import ok, open_shop, rate, rating, recommend, refit
from truetaste_workers.warm_up import warm_up


def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("truetaste")]
    kernels = [each for m in modules for each in vars(m).values() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}


def use(api):
    open_shop(api)
    clicks = [{"user_id": f"u{n % 90}", "item_id": f"tea-{n % 29}"} for n in range(600)]
    ok(api.post("/v1/events?wait=true", json=[each | {"type": "click"} for each in clicks]))
    rate(api, *(rating(f"new{n}", item, 5) for n in range(30) for item in ("tea-1", "cocoa-2")))
    refit(api)
    for option in [
        {"explore": True},
        {"explain": True},
        {"tag": "tea"},
        {"diversity": 0.5},
        {"seen": "only"},
        {"objective": "rating"},
    ]:
        recommend(api, "u1", **option), recommend(api, "stranger", **option)
    for route in ("trending", "latest", "similar?item_id=tea-1", "users/u1"):
        ok(api.get(f"/v1/{route}"))
    ok(api.post("/v1/recommendations", json={"item_ids": ["tea-1"]}))


if __name__ == "__main__":
    warm_up()
    early = compiled()
    assert early
    with running_api(data_dir=sys.argv[1]) as api:
        use(api)
    print(*sorted(name for name, _ in compiled() - early))

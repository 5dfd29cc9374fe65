"""The live estimate of regret against the truth: `python -m benchmarks.live_regret`."""

import argparse
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from threadpoolctl import threadpool_limits

from benchmarks.regret import JESTER_SCALE, jester_people, print_row
from truetaste.settings import Settings
from truetaste.simulation.regret import matrix
from truetaste.simulation.regret.calibration import Calibration, calibrate
from truetaste.simulation.regret.linear import ATTACKS, LinearWorld
from truetaste.simulation.regret.matrix import MatrixWorld
from truetaste.simulation.regret.product import TrueTaste
from truetaste_app import server
from truetaste_app.demo.stage import open_demo
from truetaste_app.demo.traffic import STEP_SECONDS, Traffic

DEMO_SECONDS = 75
"""Long enough for the push, the flips and the hijack."""
STEPS_PER_REFIT = 16
LAST_JUDGING_SECONDS = 5


@contextmanager
def demo_by_hand(seed: int = 0) -> Iterator[tuple[httpx.Client, Traffic]]:
    """A client of the demo, and its traffic, which moves only when stepped."""
    with server.claim_address(Settings(), "127.0.0.1", 0) as listener:
        address = server.address_of(listener)
        with (
            open_demo(address, seed=seed) as (app, traffic),
            httpx.Client(base_url=address, trust_env=False, timeout=120) as api,
        ):
            listener.listen()
            uvicorn = server.create_server(app)
            thread = threading.Thread(target=uvicorn.run, args=([listener],))
            thread.start()
            try:
                yield api, traffic
            finally:
                uvicorn.should_exit = True
                thread.join()


def in_the_demo(seed: int) -> tuple[str, Calibration]:
    with demo_by_hand(seed) as (api, traffic):
        for step in range(round(DEMO_SECONDS / STEP_SECONDS)):
            if step % STEPS_PER_REFIT == 0:
                api.post("/v1/model/refit?wait=true").raise_for_status()
            traffic.step()
        truth = traffic.true_regret(0)
        time.sleep(LAST_JUDGING_SECONDS)
        found = api.get("/v1/regret").raise_for_status().json()
    return f"seed {seed}", Calibration(
        truth.total("regret"),
        found["estimated_regret"],
        *found["regret_interval"],
        truth.total("undefended_regret"),
        found["undefended_regret"],
    )


def in_the_linear_world(seed: int) -> tuple[str, Calibration]:
    attack = ("none", *ATTACKS)[seed % (1 + len(ATTACKS))]
    world = LinearWorld(attack, people=9, seed=seed)
    return attack, calibrate(world, TrueTaste(world))


def on_jester(seed: int) -> tuple[str, Calibration]:
    attack, (known, _, testing) = [*matrix.ATTACKS][seed % len(matrix.ATTACKS)], jester_people(seed)
    world = MatrixWorld(known, testing[:200], JESTER_SCALE, attack)
    return attack, calibrate(world, TrueTaste(world))


WORLDS = {"demo": in_the_demo, "linear": in_the_linear_world, "jester": on_jester}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=[*WORLDS])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    for world in options.worlds:
        print_row(world, ["true", "estimated", "low", "high", "true shadow", "estimated"])
        runs = []
        for seed in range(options.seed, options.seed + options.runs):
            name, found = WORLDS[world](seed)
            print_row(name, [f"{figure:.1f}" for figure in found])
            runs.append(found)
        held = sum(run.low <= run.true <= run.high for run in runs)
        widest = max((run.high - run.low) / run.true for run in runs)
        print(f"  holds the truth in {held} of {len(runs)} runs; at most {widest:.2f} of it wide")


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()

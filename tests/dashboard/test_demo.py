"""The demo: its shop, its story, and its command."""

import signal
from typing import get_args

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.live_regret import demo_by_hand
from tests.dashboard.conftest import new_page
from tests.dashboard.scene import view
from tests.deployment import Deployment
from tests.servers import eventually
from tests.service.calls import NOON, pages, refit, refused
from truetaste.simulation.shop import CUSTOMERS, Attack, Shop


def test_true_regret_is_the_rating_lost_against_the_best_unseen_items():
    shop = Shop(NOON)
    seen = shop.history["item"][shop.history["user"] == 0]
    unseen = [int(item) for item in np.argsort(-shop.liking[0]) if item not in seen]
    best, second, worst = shop.liking[0, [unseen[0], unseen[1], unseen[-1]]]
    assert shop.regret(0, unseen[:5]) == pytest.approx(0)
    assert shop.regret(0, [unseen[0], unseen[-1]]) == pytest.approx((second - worst) / 2)
    assert shop.regret(0, [unseen[-1]]) == pytest.approx(best - worst)


@pytest.mark.parametrize("kind", get_args(Attack))
def test_campaigns_open_new_accounts_and_other_attacks_corrupt_real_ones(kind):
    shop = Shop(NOON)
    first, second = shop.attack(kind), shop.attack(kind)
    if kind in ("push", "bury", "clicks"):
        assert CUSTOMERS <= first["user"].min() <= first["user"].max() < second["user"].min()
    else:
        errors = first["value"] - shop.liking[first["user"], first["item"]]
        assert np.mean(abs(errors) > 1) > 0.1


def test_the_opening_attacks_are_caught_and_the_undefended_curve_climbs_faster():
    with demo_by_hand() as (api, traffic):
        for _ in range(5):  # 75 seconds: a push, flipped ratings and a hijack
            for _ in range(30):
                traffic.step()
            refit(api)
        truth = view(api, "demo")["truth"]
        ours, theirs = sum(truth["regret"]), sum(truth["undefended_regret"])
        assert theirs > 2.5 * ours > 0

        def the_estimate_tells_the_same():
            series = view(api, "overview")["series"]
            estimate = sum(series["undefended_regret"])
            assert estimate > 1.5 * sum(series["regret"])
            assert estimate > theirs / 2
            interval = view(api, "overview")["regret_interval"]
            assert interval["low"][-1] < sum(series["regret"]) < interval["high"][-1]
            assert ours / 2 < sum(series["regret"]) < 2.5 * ours

        eventually(the_estimate_tells_the_same)
        incidents = view(api, "incidents")["incidents"]["rows"]
        assert any(each["kind"] == "push" and each["accounts"] >= 90 for each in incidents)
        assert "kind" in refused(api.post("/dashboard/api/demo/flood"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_the_command_ignores_real_stores_and_leaves_nothing_behind(browser, tmp_path, ending):
    real, scratch = tmp_path / "real", tmp_path / "scratch"
    scratch.mkdir()
    settings = {
        "data_dir": real,
        "database_url": f"sqlite:///{real}.db",
        "redis_url": f"unix://{tmp_path}/absent.sock",
        "admin_key": "secret",
        "rating_scale": "nonsense",
    }
    with Deployment(tmp_path, **settings) as deployment:
        deployment.environment["TMPDIR"] = str(scratch)
        demo = deployment.serve("demo")
        assert list(scratch.glob("truetaste-demo-*"))
        if ending == signal.SIGTERM:
            launch_an_attack_by_button(browser, demo.url)
        demo.popen.send_signal(ending)
        demo.popen.wait(60)
    output = demo.log.read_text()
    assert f"{demo.url}/dashboard" in output
    assert "Traceback" not in output
    assert not list(scratch.iterdir())
    assert not list(tmp_path.glob("real*"))


def launch_an_attack_by_button(browser, url):
    with new_page(browser, url) as page:
        page.goto("/dashboard")
        expect(page.get_by_text("true regret:").first).to_be_visible()
        with page.expect_response("**/demo/clicks") as launched:
            page.get_by_role("button", name="Click farm").click()
        assert launched.value.ok

    def fake_accounts_have_clicked():
        with httpx.Client(base_url=url) as api:
            clickers = {int(row["user_id"].removeprefix("user-")) for row in pages(api, "events")}
        assert max(clickers) >= CUSTOMERS

    eventually(fake_accounts_have_clicked)

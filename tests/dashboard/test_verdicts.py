"""Giving a verdict in a browser, and being told the truth about it."""

from playwright.sync_api import expect

from tests.conftest import running_api, running_worker
from tests.dashboard.conftest import new_page
from tests.dashboard.pages import go, press
from tests.dashboard.scene import FAKE_ACCOUNTS, TARGET, stage_incident
from tests.servers import eventually
from tests.service.calls import ok, pages


def campaign_ratings_become(api, number):
    def check():
        reasons = [row["reason"] for row in pages(api, "ratings", item_id=TARGET)]
        assert reasons.count("campaign") == number

    eventually(check)


def test_with_no_worker_a_verdict_waits_and_says_so(browser, postgres, redis_server):
    stores = {"database_url": postgres.new_database(), "redis_url": redis_server.url}
    with running_api(workers=0, **stores) as api, new_page(browser, api.base_url) as page:
        with running_worker(api.service.settings):
            incident = stage_incident(api)
        go(page, "Push campaign", "incidents", incident)
        press(page, "This is genuine")
        for _ in range(2):
            expect(page.get_by_role("status")).to_contain_text("Saved, waiting for a refit")
            expect(page.get_by_role("button", name="This is genuine", pressed=True)).to_be_enabled()
            page.reload()
        campaign_ratings_become(api, FAKE_ACCOUNTS)

        with running_worker(api.service.settings):
            expect(page.get_by_role("status")).to_contain_text("Ruled genuine")
            campaign_ratings_become(api, 0)
            press(page, "This is fraud")
            expect(page.get_by_role("status")).to_contain_text("Ruled fraud")
            campaign_ratings_become(api, FAKE_ACCOUNTS)
            press(page, "Reopen")
            expect(page.get_by_role("status")).to_contain_text("Until you rule")
            assert ok(api.get(f"/v1/incidents/{incident}"))["verdict"] is None


def test_a_verdict_that_fails_says_so_beside_its_button_until_it_is_dismissed(tab, site):
    go(tab, "Push campaign", "incidents", site.incident)
    failure = tab.get_by_role("group", name="Verdict").get_by_role("alert")
    tab.context.set_offline(True)
    press(tab, "This is genuine")
    expect(failure).to_contain_text("was not confirmed: the service does not answer")
    tab.context.set_offline(False)
    expect(tab.locator("#live")).to_have_text("Live")
    expect(tab.get_by_role("status")).to_contain_text("Until you rule")
    press(tab, "Dismiss")
    expect(failure).to_have_count(0)

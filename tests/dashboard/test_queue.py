"""Many incidents: the queue, the marks on the chart, and the sentence about an attack."""

import time

import numpy as np
from playwright.sync_api import expect

from tests.conftest import running_api
from tests.dashboard.conftest import new_page
from tests.dashboard.pages import card, first_cells, go, press
from tests.dashboard.scene import view
from tests.service.calls import NOON, rate, rating, recommend
from truetaste.fraud import Incident
from truetaste.store import incidents
from truetaste.store.feedback import users

ACCOUNTS = [f"u{number}" for number in range(130)]
CHART = {"title": "Ratings", "axis": "value", "x": [5], "incident": [1], "others": [0]}


def file(api, *findings):
    """Each is `(kind, accounts, ended, verdict)`. Their ids count from 1."""
    rate(api, *(rating(name, "dud", 5) for name in ACCOUNTS))
    with api.service.database.write() as connection:
        keys = sorted(user.key for user in users.by_id(connection, ACCOUNTS))

        def incident(kind, accounts, ended, _):
            members = np.array([(key, 0) for key in keys[:accounts]])
            facts = None, [0], keys[:accounts], members, ended, ended, [], CHART
            if kind == "clicks":
                return Incident(None, "push", *facts, about="clicks")
            return Incident(None, kind, *facts)

        incidents.replace(connection, [incident(*finding) for finding in findings])
        for number, (*_, verdict) in enumerate(findings, 1):
            if verdict:
                incidents.set_verdict(connection, number, verdict)


def test_open_campaigns_are_not_lost_among_ruled_hijacks(browser, tmp_path):
    now = time.time()
    campaigns = [("push", 20, now, None), ("bury", 130, now, None), ("clicks", 90, now, None)]
    with running_api(data_dir=tmp_path) as api, new_page(browser, api.base_url) as page:
        file(api, *campaigns, *[("hijack", 1, NOON, "fraud")] * 35)
        recommend(api, "u0")
        go(page, "Incidents", "incidents")
        queue = first_cells(page, "Incidents")
        expect(queue).to_have_text(["Bury campaign #2", "Click farm #3", "Push campaign #1"])
        press(page, "Clicks 1")
        expect(queue).to_have_text(["Click farm #3"])
        queue.click()
        expect(page.get_by_text("with 90 clicks in it")).to_be_visible()
        expect(card(page, "What it would have done")).not_to_contain_text("Predicted rating")
        page.go_back()
        press(page, "Any kind")
        press(page, "Fraud 35")
        expect(queue).to_have_count(25)
        press(page, "Next")
        expect(queue).to_have_count(10)
        press(page, "Open 3")
        expect(queue).to_have_count(3)

        go(page, "Overview")
        expect(page.locator(".callout")).to_contain_text("The site is under attack: 3 campaigns")
        expect(page.locator(".callout")).to_contain_text("Bury campaign #2, by 130 accounts on dud")
        chart = card(page, "Cumulative regret")
        chart.locator(".annotation", has_text="Bury #2").click()
        expect(page.locator("h1")).to_contain_text("Bury campaign #2")

        named = set()
        for turn, shown in ("First", "1–60"), ("Next", "61–120"), ("Last", "121–130"):
            page.get_by_role("button", name=turn).click(force=True)
            expect(page.get_by_text(f"{shown} of 130")).to_be_visible()
            named |= set(page.locator(".accounts a").all_inner_texts())
        assert named == set(ACCOUNTS)


def test_only_recent_feedback_that_was_not_ruled_genuine_is_an_attack(stores):
    now = time.time()
    with running_api(workers=1, **stores) as api:
        file(
            api,
            ("push", 90, NOON, None),
            ("push", 120, now, "genuine"),
            ("bury", 50, None, None),
            ("hijack", 1, now, None),
            ("bury", 30, now, "fraud"),
        )
        overview = view(api, "overview")
        attack = overview["attack"]
        assert (attack["campaigns"], attack["hijacks"], attack["largest"]["id"]) == (1, 1, 5)
        assert [each["id"] for each in overview["open_incidents"]["rows"]] == [1, 3, 4]
        assert overview["incidents"][0]["id"] == 1
        assert sum(1 + mark["others"] for mark in overview["incidents"]) == 4
        queue = view(api, "incidents", kind="bury", page=9)
        assert [each["id"] for each in queue["incidents"]["rows"]] == [3, 5]
        assert queue["states"] == {"open": 1, "fraud": 1}


def test_an_old_campaign_is_no_attack_but_still_waits_for_a_verdict(tab):
    expect(tab.locator(".callout")).to_contain_text("No attack was found in the last 24 hours.")
    expect(tab.locator(".callout")).to_contain_text("open incident")


def test_a_mark_opens_its_incident(tab):
    point = card(tab, "Cumulative regret").locator(".point").last
    point.hover(force=True, position={"x": 6, "y": 2})
    expect(tab.locator(".hoverlayer", has_text="Push campaign")).to_be_visible()
    tab.mouse.down()
    tab.mouse.up()
    expect(tab.locator("h1")).to_contain_text("Push campaign")

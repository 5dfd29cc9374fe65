"""The dashboard in headless Chromium."""

import re

from playwright.sync_api import expect

from tests.conftest import running_api
from tests.dashboard.conftest import new_page
from tests.dashboard.pages import card, every_view, go, hover_over_last_point, refresh
from tests.dashboard.scene import FAN, TITLE
from tests.service.calls import ok, rate, rating, recommend


def test_the_overview_labels_the_estimate_and_shows_what_needs_no_model(tab):
    go(tab, "Overview")
    for label in tab.locator(
        "dt, h2, .legend span", has_text=re.compile("regret|Undefended")
    ).all():
        expect(label).to_contain_text("estimate")
    expect(card(tab, "Cumulative regret").locator(".js-line")).to_have_count(2)
    expect(card(tab, "What lists really earned")).to_contain_text("4.50")
    expect(card(tab, "Holdout")).to_contain_text("TRUETASTE_HOLDOUT_SHARE")
    expect(tab.get_by_text("Launch an attack")).to_have_count(0)


def test_the_overview_compares_labels(tab, site):
    clicks = [
        {"user_id": "u1", "item_id": "tea-1", "type": "click", "event_id": f"{label} {number}"}
        | {"recommendation_id": ok(site.get("/v1/latest", params=label))["recommendation_id"]}
        for label in ({"label": "home/a"}, {"label": "home/<i>b"})
        for number in range(30)
    ]
    ok(site.post("/v1/events", json=clicks[:40]))
    row = card(tab, "Labels").get_by_role("row").filter(has_text="against home/<i>b")
    expect(row).to_contain_text(re.compile(r"home/a.*30.*1\.000.*\+0\.667.* to \+"))


def test_hostile_text_stays_text_in_every_view(tab, site):
    for _ in every_view(tab, site):
        assert tab.locator("main :is(img, script, i, u, a[href='/x'])").count() == 0
    expect(tab.get_by_role("link", name=FAN)).to_be_visible()
    tab.get_by_role("link", name=TITLE).click()
    expect(tab.locator("h1")).to_have_text(TITLE)
    assert tab.evaluate("window.broken") is None


def test_hostile_text_stays_text_in_a_chart(tab):
    go(tab, FAN, "users", FAN)
    expect(hover_over_last_point(tab, "Ratings over time")).to_contain_text(TITLE[:50])
    go(tab, "Overview")
    expect(hover_over_last_point(tab, "Cumulative regret")).to_contain_text(TITLE[:40])
    assert tab.locator(".chart a").count() == 0


def test_the_keyboard_finds_a_user_and_keeps_its_place_through_a_live_update(tab, site):
    go(tab, "Overview")
    tab.keyboard.type("/u77\n")
    expect(tab.get_by_role("heading", name="Search")).to_be_focused()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name="u77")).to_be_focused()
    tab.keyboard.press("Tab")
    rate(site, rating("u77", "fresh arrival", 3))
    expect(card(tab, "Feedback")).to_contain_text("fresh arrival")
    expect(tab.get_by_role("button", name="Ban this account")).to_be_focused()


def test_the_charts_follow_the_theme(tab):
    go(tab, "Overview")
    curve = card(tab, "Cumulative regret").locator(".js-line").first
    in_light = curve.evaluate("line => getComputedStyle(line).stroke")
    tab.emulate_media(color_scheme="dark")
    expect(curve).not_to_have_css("stroke", in_light)
    tab.get_by_role("button", name="Switch between light and dark").click()
    expect(curve).to_have_css("stroke", in_light)


def test_a_wrong_address_says_what_is_missing(tab):
    go(tab, "Not found", "users", "nobody")
    expect(tab.locator("main")).to_contain_text("There is no user 'nobody'")
    go(tab, "Not found", "users/%zz")
    expect(tab.locator("main")).to_contain_text("There is no such page")


def test_an_empty_service_says_what_to_do(browser, tmp_path):
    with running_api(data_dir=tmp_path) as api, new_page(browser, api.base_url) as page:
        page.goto("/dashboard")
        expect(page.get_by_text("No lists served in this period")).to_be_visible()
        assert not re.search("NaN|undefined|null|Infinity", page.inner_text("main"))
        expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
        for title, kind in ("Users", "ratings"), ("Items", "items"):
            go(page, title, title.lower())
            expect(page.locator("main")).to_contain_text(f"truetaste import {kind} FILE")
        go(page, "Overview")

        recommend(api, "somebody")
        api.service.journal.flush()
        refresh(page)
        expect(page.get_by_text("TrueTaste, estimated").first).to_be_visible()

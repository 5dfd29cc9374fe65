"""The dashboard in headless Chromium."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.conftest import running_api
from tests.dashboard.conftest import new_page
from tests.dashboard.scene import FAKE_ACCOUNTS, FAN, TARGET, TITLE
from tests.service.calls import ok, pages, rate, rating, recommend

WATCH_POLICY = """
window.violations = [];
addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
"""


@pytest.fixture(scope="module")
def tab(browser, attacked):
    """One page for many tests, since each new one parses Plotly again."""
    with new_page(browser, attacked.base_url) as page:
        page.add_init_script(WATCH_POLICY)
        page.goto("/dashboard")
        expect(page.locator(".chart svg").first).to_be_visible()
        # As it loads, Plotly offers a style sheet for maps, which is refused and not needed.
        page.evaluate("violations.length = 0")
        yield page
        assert page.evaluate("violations") == []


def go(page, title, view="", name=None):
    page.goto(f"/dashboard#/{view}" + (f"/{quote(str(name), safe='')}" if name else ""))
    expect(page.locator("h1")).to_contain_text(title)


def every_view(page, api):
    for place in [
        ("Overview",),
        ("Incidents", "incidents"),
        ("Push campaign", "incidents", api.incident),
        ("Users", "users"),
        (FAN, "users", FAN),
        ("Items", "items"),
        (TITLE, "items", TARGET),
        ("Search", "search", "<i"),
    ]:
        go(page, *place)
        yield place[0]


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def hover_over_last_point(page, title):
    point = card(page, title).locator(".point").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 - 2, steps=3)
    return page.locator(".hoverlayer", has_text=re.compile("."))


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


def test_hostile_text_stays_text_in_every_view(tab, attacked):
    for _ in every_view(tab, attacked):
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


def test_every_view_fits_a_phone(tab, attacked):
    desktop = tab.viewport_size
    tab.set_viewport_size({"width": 360, "height": 700})
    for title in every_view(tab, attacked):
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, title
    tab.set_viewport_size(desktop)


def test_a_chart_that_is_not_yet_redrawn_does_not_widen_the_page(browser, attacked):
    with new_page(browser, attacked.base_url) as page:
        page.goto("/dashboard")
        expect(page.locator(".chart svg").first).to_be_visible()
        page.evaluate("void (Plotly.react = () => {})")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_keyboard_finds_a_user_and_keeps_its_place_through_a_live_update(tab, attacked):
    go(tab, "Overview")
    tab.keyboard.type("/u77\n")
    expect(tab.get_by_role("heading", name="Search")).to_be_focused()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name="u77")).to_be_focused()
    tab.keyboard.press("Tab")
    rate(attacked, rating("u77", "fresh arrival", 3))
    expect(card(tab, "Feedback")).to_contain_text("fresh arrival")
    expect(tab.get_by_role("button", name="By time")).to_be_focused()


def test_the_charts_follow_the_theme(tab):
    go(tab, "Overview")
    curve = card(tab, "Cumulative regret").locator(".js-line").first
    in_light = curve.evaluate("line => getComputedStyle(line).stroke")
    tab.emulate_media(color_scheme="dark")
    expect(curve).not_to_have_css("stroke", in_light)
    tab.get_by_role("button", name="Switch between light and dark").click()
    expect(curve).to_have_css("stroke", in_light)


def test_a_verdict_by_button_takes_effect(tab, attacked):
    go(tab, "Push campaign", "incidents", attacked.incident)
    for verdict in "genuine", "fraud":
        tab.get_by_role("button", name=f"This is {verdict}").press("Enter")
        expect(tab.get_by_role("status")).to_contain_text(f"Ruled {verdict}")
        assert ok(attacked.get(f"/v1/incidents/{attacked.incident}"))["verdict"] == verdict
        reasons = [row["reason"] for row in pages(attacked, "ratings", item_id=TARGET)]
        assert reasons.count("campaign") == (FAKE_ACCOUNTS if verdict == "fraud" else 0)


def test_an_outage_is_announced_over_the_last_figures_and_passes(tab):
    go(tab, "Overview")
    tab.context.set_offline(True)
    tab.get_by_role("button", name="1 hour").click()
    expect(tab.get_by_role("alert")).to_contain_text("the service does not answer")
    expect(card(tab, "Cumulative regret")).to_be_visible()
    tab.context.set_offline(False)
    tab.get_by_role("button", name="5 min").click()
    expect(tab.get_by_role("alert")).to_be_empty()


def test_a_wrong_address_says_what_is_missing(tab):
    go(tab, "Not found", "users", "nobody")
    expect(tab.locator("main")).to_contain_text("There is no user 'nobody'")
    go(tab, "Not found", "users/%zz")
    expect(tab.locator("main")).to_contain_text("There is no such page")


def test_the_admin_key_is_asked_for_once_and_an_empty_service_says_what_to_do(browser, tmp_path):
    with (
        running_api(data_dir=tmp_path, api_key="for-apps", admin_key="for-people") as api,
        new_page(browser, api.base_url) as page,
    ):
        api.headers["Authorization"] = "Bearer for-apps"
        assert api.get("/dashboard/api/overview").status_code == 403
        page.goto("/dashboard")
        page.get_by_label("Admin key").fill("for-apps")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")
        page.get_by_label("Admin key").fill("for-people")
        page.keyboard.press("Enter")
        expect(page.get_by_text("No lists served in this period")).to_be_visible()
        assert not re.search("NaN|undefined|null|Infinity", page.inner_text("main"))

        recommend(api, "somebody")
        api.service.journal.flush()
        page.reload()
        expect(page.get_by_text("TrueTaste, estimated").first).to_be_visible()
        page.context.clear_cookies()
        page.get_by_role("link", name="Incidents", exact=True).click()
        expect(page.get_by_label("Admin key")).to_be_visible()


def test_the_api_reference_needs_no_other_host(browser, attacked):
    with new_page(browser, attacked.base_url) as page:
        page.goto("/docs")
        expect(page.get_by_text("/v1/recommendations")).to_be_visible()

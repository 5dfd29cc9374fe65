"""The address, Back and pausing, and losing the service."""

import re

from playwright.sync_api import expect

from tests.dashboard.conftest import new_page
from tests.dashboard.pages import card, go, press
from tests.servers import eventually
from tests.service.calls import rate, rating

DATA = "**/dashboard/api/**"


def is_scrolled_to(page, place):
    def check():
        assert page.evaluate("scrollY") == place

    eventually(check)


def test_an_address_opens_the_same_view_in_another_browser(browser, tab):
    press(tab, "1 hour")
    expect(tab).to_have_url(re.compile("3600"))
    with new_page(browser, tab.evaluate("location.origin")) as other:
        other.goto(tab.url)
        expect(other.get_by_role("button", name="1 hour", pressed=True)).to_be_visible()
    go(tab, "Users", "users")
    tab.get_by_role("link", name="Overview").click()
    expect(tab.get_by_role("button", name="1 hour", pressed=True)).to_be_visible()


def test_back_and_reload_return_to_the_same_place_and_stay_paused(tab):
    tab.locator("#live").click()
    link = card(tab, "Waiting for a verdict").get_by_role("link", name="Push campaign")
    link.scroll_into_view_if_needed()
    link.hover()
    place = tab.evaluate("scrollY")
    assert place > 0
    link.click()
    expect(tab.locator("h1")).to_contain_text("Push campaign")
    is_scrolled_to(tab, 0)
    for step in tab.go_back, tab.reload:
        step()
        expect(tab.locator("h1")).to_have_text("Overview")
        is_scrolled_to(tab, place)
        expect(tab.locator("#live")).to_have_text("Paused")


def test_a_paused_view_stands_still_until_it_is_live_again(tab, site):
    go(tab, "u70", "users", "u70")
    tab.locator("#live").click()
    with tab.expect_response("**/pulse?"):  # by then, a request under way has long been answered
        pass
    rate(site, rating("u70", "while paused", 3))
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    with tab.expect_response("**/pulse?"):
        pass
    expect(card(tab, "Feedback")).not_to_contain_text("while paused")
    press(tab, "Paused")
    expect(card(tab, "Feedback")).to_contain_text("while paused")


def test_an_outage_is_announced_over_the_last_figures_and_passes(tab):
    tab.context.set_offline(True)
    press(tab, "1 hour")
    expect(tab.get_by_role("alert")).to_contain_text("the service does not answer")
    expect(card(tab, "Cumulative regret")).to_be_visible()
    tab.context.set_offline(False)
    expect(tab.get_by_role("button", name="1 hour", pressed=True)).to_be_visible()
    expect(tab.locator("#trouble")).to_be_empty()


def test_a_view_opened_in_an_outage_arrives_after_it_even_when_paused(tab):
    tab.locator("#live").click()
    tab.context.set_offline(True)
    go(tab, "This could not be loaded", "incidents")
    tab.context.set_offline(False)
    expect(tab.locator("h1")).to_have_text("Incidents")
    expect(tab.locator("#trouble")).to_be_empty()
    expect(tab.locator("#live")).to_have_text("Paused")


def test_a_frozen_service_is_noticed_before_any_view_gives_up_on_it(tab):
    go(tab, "Search", "search", "tea")  # the view that rests longest
    unanswered = []
    tab.route(DATA, lambda route: unanswered.append(route.request.url))
    expect(tab.locator("#live")).to_have_text("Offline")
    expect(tab.get_by_role("alert")).to_be_in_viewport()
    assert all("pulse" in url for url in unanswered)
    tab.unroute(DATA)
    expect(tab.locator("#live")).to_have_text("Live")

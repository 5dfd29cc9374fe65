"""The dashboard on a narrow touch screen."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.pages import card, every_view, go
from tests.dashboard.scene import FAN

PHONE = {"width": 320, "height": 640}
CLIPPED = """[...document.querySelectorAll("html, .bar *, main *:not(.chart, .chart *)")]
  .filter((part) => part.scrollWidth > part.clientWidth + 1
    || part.getBoundingClientRect().right > innerWidth + 0.5)
  .map((part) => part.outerHTML.slice(0, 100))"""


@pytest.fixture
def phone(tab):
    tab.set_viewport_size(PHONE)
    return tab


def test_nothing_is_clipped_in_any_view(phone, site):
    for title in every_view(phone, site):
        assert phone.evaluate(CLIPPED) == [], title


def test_feedback_keeps_its_dates(phone):
    go(phone, FAN, "users", FAN)
    expect(card(phone, "Feedback").get_by_text("Jun 15, 2025").first).to_be_visible()


def test_a_swipe_that_starts_on_a_chart_scrolls_the_page(phone):
    go(phone, FAN, "users", FAN)
    plot = card(phone, "Ratings over time").locator(".nsewdrag")
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, before = plot.bounding_box(), phone.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    screen = phone.context.new_cdp_session(phone)

    def touch(step, *points):
        screen.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": points})

    touch("touchStart", {"x": x, "y": y})
    for distance in range(20, 220, 20):
        touch("touchMove", {"x": x, "y": y - distance})
    scrolled = phone.evaluate("new Promise(requestAnimationFrame).then(() => scrollY)") - before
    touch("touchCancel")
    assert scrolled > 100


def test_a_chart_that_is_not_yet_redrawn_does_not_widen_the_page(tab):
    tab.evaluate("window.react = Plotly.react, void (Plotly.react = () => {})")
    tab.set_viewport_size(PHONE)
    width = tab.evaluate("document.documentElement.scrollWidth")
    tab.evaluate("void (Plotly.react = react)")
    assert width <= PHONE["width"]

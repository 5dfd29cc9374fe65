"""Short ways to get about the dashboard in a browser."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.dashboard.scene import FAN, LONG_ID, TARGET, TITLE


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
        (LONG_ID, "users", LONG_ID),
        ("Items", "items"),
        (LONG_ID, "items", LONG_ID),
        ("Search", "search", LONG_ID),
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


def press(page, name):
    page.get_by_role("button", name=name).click()


def first_cells(page, table):
    return page.get_by_role("table", name=table).locator("td:first-child > a")


def refresh(page):
    """What the page does by itself every few seconds, and more rarely on a busy machine."""
    page.evaluate("dispatchEvent(new Event('refresh'))")

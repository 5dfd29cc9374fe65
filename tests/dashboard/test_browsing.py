"""Getting to every user, every item and every row, and from one to the other."""

import numpy as np
from playwright.sync_api import expect

from tests.conftest import running_api
from tests.dashboard.pages import card, first_cells, go, press, refresh
from tests.dashboard.scene import FAKE_ACCOUNTS, FAN, TARGET, TITLE, view
from tests.service.calls import NOON, ok, pages, path, rate, rating, refused
from truetaste.model.audience.trials import Trial, Trials


def every_row(read):
    first = read(1)
    last = -(-first["total"] // first["size"])
    return [row for page in range(1, last + 1) for row in read(page)["rows"]]


def test_every_user_and_item_is_on_one_page_in_every_order(stores):
    rng = np.random.default_rng(0)
    rows = [rating(f"u{user}", f"i{item}", 3) for user, item in rng.integers(60, size=(400, 2))]
    with running_api(workers=1, **stores) as api:
        rate(api, *rows, rating("u7", "gone", 3))
        rate(api, rating("u9", "i9", 1e6))
        ok(api.post("/v1/events", json={"user_id": "u8", "item_id": "i8", "type": "view"}))
        ok(api.delete("/v1/ratings", params={"user_id": "u7", "item_id": "gone"}))
        ok(api.delete(path("items", "gone")))
        stored = pages(api, "ratings")
        for name, field in ("users", "user_id"), ("items", "item_id"):
            given = [row[field] for row in stored]

            def listed(sort, name=name):
                return every_row(lambda page: view(api, name, sort=sort, page=page))

            assert [row[field] for row in listed("-name")] == sorted(set(given), reverse=True)
            by_ratings = listed("ratings")
            assert {row[field]: row["ratings"] for row in by_ratings} == {
                each: given.count(each) for each in given
            }
            assert np.all(np.diff([row["ratings"] for row in by_ratings]) >= 0)
            assert listed("-events")[0][field][1:] == "8"
        assert view(api, "users", sort="-active")["rows"][0]["user_id"] == "u7"
        assert "sort" in refused(api.get("/dashboard/api/users?sort=hash"))


def test_later_views_hide_none_of_a_users_ratings(stores):
    ratings = [rating("u", f"i{at}", 3 + at % 2, timestamp=NOON + at) for at in range(21)]
    views = [{"user_id": "u", "item_id": f"v{at}", "type": "view"} for at in range(520)]
    with running_api(workers=1, **stores) as api:
        rate(api, *ratings)
        ok(api.post("/v1/events?wait=true", json=views))
        assert len(view(api, "user", id="u")["ratings"]) == 21
        rows = every_row(lambda page: view(api, "user", id="u", page=page)["feedback"])
        assert [row["item_id"] for row in rows[::-1]] == [row["item_id"] for row in ratings + views]


def test_a_column_sorts_both_ways_and_starts_from_the_first_page(tab):
    go(tab, "Items", "items")
    names = first_cells(tab, "Items")
    expect(names.first).to_have_text(TITLE)  # the most distrusted
    press(tab, "Next")
    expect(tab.get_by_text("26–50 of")).to_be_visible()
    press(tab, "Item")
    expect(names.nth(1)).to_have_text("Cocoa-0")
    press(tab, "Item")
    expect(tab.locator(".sorter.descending")).to_have_text("Item")
    expect(names.filter(has_text="Tea-9")).to_have_count(1)


def test_an_item_leads_to_who_pushed_it_and_on_to_their_incident(tab, site):
    go(tab, TITLE, "items", TARGET)
    givers = card(tab, "Who gave its distrusted feedback")
    expect(givers).to_contain_text(f"1–25 of {FAKE_ACCOUNTS}")
    press(tab, "Last")
    givers.get_by_role("link", name=FAN).click()
    press(tab, "Distrusted")
    expect(tab.get_by_role("button", name="Distrusted", pressed=True)).to_be_visible()
    distrusted = pages(site, "ratings", user_id=FAN, trusted=False)
    expect(first_cells(tab, "Feedback")).to_have_count(len(distrusted))
    card(tab, "Incidents").get_by_role("link", name=f"#{site.incident}").click()
    expect(tab.locator("h1")).to_contain_text(f"Push campaign #{site.incident}")


def test_a_deleted_item_says_so_and_keeps_its_feedback(tab, site):
    rate(site, rating("u60", "withdrawn", 4))
    ok(site.delete(path("items", "withdrawn")))
    go(tab, "u60", "users", "u60")
    row = card(tab, "Feedback").get_by_role("row", name="withdrawn")
    expect(row).to_contain_text("deleted")
    row.get_by_role("link").click()
    expect(tab.locator(".callout")).to_contain_text("This item was deleted")
    expect(tab.locator("main")).to_contain_text("1 rating · 0 events")


def test_a_user_is_banned_and_let_back_by_button(tab, site):
    name = "ban/me?"
    rate(site, rating(name, "tea-1", 4))
    go(tab, name, "users", name)
    for button, reason in ("Ban this account", "banned"), ("Lift the ban", None):
        press(tab, button)
        expect(card(tab, "Feedback").locator(".badge")).to_have_text((reason or "trusted").title())
        assert [row["reason"] for row in pages(site, "ratings", user_id=name)] == [reason]


def test_an_item_shows_its_trial(tab, monkeypatch):
    go(tab, "Tea-2", "items", "tea-2")
    failed = Trial(chance=0.04, since=NOON, failed=True, viewers=310, expected=12.5, taken=1)
    for trial, words in (None, "none"), (failed, "failed"):
        monkeypatch.setattr(Trials, "of", lambda *_, trial=trial: trial)
        refresh(tab)
        expect(card(tab, "Trial").locator(".badge")).to_have_text(words)
    expect(card(tab, "Trial").locator(".figure")).to_have_text(["4.0%", "310", "1.0", "12.5"])

"""Signing in and out, and following links to the dashboard, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.conftest import running_api, start_or_skip
from tests.dashboard.conftest import new_page
from tests.dashboard.pages import press
from tests.proxies import Nginx
from tests.servers import free_port
from tests.service.calls import rate, rating

USER = "/dashboard#/users/a%2F%E8%8C%B6?spacing=order"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"api_key": "for-apps", "admin_key": "for-people"}
    with running_api(data_dir=tmp_path_factory.mktemp("keyed"), **keys) as api:
        api.headers["Authorization"] = "Bearer for-apps"
        rate(api, rating("a/茶", "tea", 4))
        yield api


def without_charts(page):
    """They take most of a page's load, and play no part here."""
    page.route("**/plotly.min.js*", lambda route: route.abort())


def give_key(page, key):
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def follow_link(page, host, address):
    """From a page of another origin, which the browser is handed without a server."""
    wiki = f"http://{host}:{free_port()}/wiki"
    link = f'<a href="{address}">Look</a>'
    page.route(wiki, lambda route: route.fulfill(body=link, content_type="text/html"))
    page.goto(wiki)
    page.get_by_role("link").click()


def test_behind_an_https_proxy_a_link_leads_through_sign_in_and_sign_out_ends_it(browser, keyed):
    upstream = str(keyed.base_url).rstrip("/")
    with (
        start_or_skip(lambda: Nginx(upstream, https=True)) as nginx,
        new_page(browser, nginx.url, ignore_https_errors=True) as page,
    ):
        without_charts(page)
        page.goto(USER)
        give_key(page, "for-apps")
        expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")
        give_key(page, "for-people")
        expect(page.get_by_role("heading", name="a/茶")).to_be_visible()
        assert page.url == nginx.url + USER
        (cookie,) = page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]

        press(page, "Sign out")
        expect(page.get_by_label("Admin key")).to_be_visible()
        assert page.context.cookies() == []
        give_key(page, "for-people")
        expect(page.get_by_role("heading", name="a/茶")).to_be_visible()
        page.context.clear_cookies()  # as when it expires
        expect(page.get_by_label("Admin key")).to_be_visible()


def test_a_link_from_another_page_opens_the_dashboard_but_no_data(browser, keyed):
    with new_page(browser, keyed.base_url) as page:
        without_charts(page)
        page.goto("/")
        give_key(page, "for-people")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        origin = page.evaluate("location.origin")
        for host in "127.0.0.1", "localhost":  # the same site, and another
            follow_link(page, host, origin + USER)
            expect(page.get_by_role("heading", name="a/茶")).to_be_visible()
            follow_link(page, host, f"{origin}/v1/ratings")
            expect(page.locator("body")).to_contain_text("another site's page")


def test_with_no_keys_another_site_may_link_to_the_page_but_not_frame_it(site):
    for target, status in ("document", 200), ("iframe", 403):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": target}
        for page in "/dashboard", "/docs":
            assert site.get(page, headers=headers).status_code == status
        assert site.get("/dashboard/api/overview", headers=headers).status_code == 403


def test_the_api_key_opens_the_reference_and_nothing_of_the_admins(browser, keyed):
    with new_page(browser, keyed.base_url) as page:
        page.goto("/docs")
        give_key(page, "for-apps")
        expect(page.get_by_text("/v1/recommendations").first).to_be_visible()
        status = "([path, method]) => fetch(path, {method}).then((answer) => answer.status)"
        assert page.evaluate(status, ["/v1/status", "GET"]) == 200
        assert page.evaluate(status, ["/v1/model/refit", "POST"]) == 403
        assert page.evaluate(status, ["/dashboard/api/overview", "GET"]) == 401
        page.goto("/dashboard")
        expect(page.get_by_label("Admin key")).to_be_visible()
    assert keyed.get("/dashboard/api/overview").status_code == 403


@pytest.mark.parametrize(
    "elsewhere", ["//x.example", "/\\x.example", "/\t/x.example", "https://x.example", "/a\r\nb: c"]
)
def test_signing_in_never_leads_to_another_site(keyed, elsewhere):
    answer = keyed.post("/sign-in", data={"key": "for-people", "next": elsewhere})
    assert answer.headers["location"] == "/dashboard"


def test_the_destination_stays_text_in_the_form(keyed):
    assert "<b>" not in keyed.post("/sign-in", data={"key": "wrong", "next": '/a"><b>'}).text

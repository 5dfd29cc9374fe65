"""A headless browser, and a service with an incident and hostile text in it."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import running_api, skip_for_lack_of
from tests.dashboard.pages import go
from tests.dashboard.scene import stage_incident

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]
PATIENCE_MS = 60_000
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
WATCH_POLICY = """
window.violations = [];
addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    """For this folder only: while Playwright runs, its thread can start no other event loop."""
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not executable:
        skip_for_lack_of("chromium is not on the PATH")
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield running
        running.close()


@contextmanager
def new_page(browser, origin, **options):
    """Fails the test if a script throws, or if the page asks anything of another host."""
    origin, strays, errors = str(origin).rstrip("/"), [], []

    def is_elsewhere(url):
        return url.startswith("http") and not url.startswith(f"{origin}/")

    def refuse(route):
        strays.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=origin, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(is_elsewhere, refuse)
        page = context.new_page()
        page.on("pageerror", errors.append)
        yield page
    assert not strays
    assert not errors


@contextmanager
def attacked_site(**options):
    with running_api(**options) as api:
        api.incident = stage_incident(api)
        yield api


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """Shared by the browser's tests: each leaves the incident open, and adds only its own rows."""
    with attacked_site(data_dir=tmp_path_factory.mktemp("site")) as api:
        yield api


@pytest.fixture(scope="package")
def shared_page(browser, site):
    """One page for many tests, since each new one parses Plotly again."""
    with new_page(browser, site.base_url, has_touch=True) as page:
        page.add_init_script(WATCH_POLICY)
        page.goto("/dashboard")
        yield page


@pytest.fixture
def tab(shared_page):
    page, desktop = shared_page, shared_page.viewport_size
    go(page, "Overview")
    expect(page.locator(".chart svg").first).to_be_visible()
    yield page
    # As it loads, Plotly offers a style sheet for maps, which is refused and not needed.
    assert page.evaluate("violations") in ([], ["style-src-elem"])
    page.unroute_all()
    page.context.set_offline(False)
    page.set_viewport_size(desktop)
    page.evaluate("sessionStorage.removeItem('paused')")
    go(page, "Not found", "nowhere")  # which asks nothing of the service

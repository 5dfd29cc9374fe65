"""A headless browser, and a service with an incident and hostile text in it."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import running_api, skip_for_lack_of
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

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, its thread can start no other event loop."""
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


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    with running_api(data_dir=tmp_path_factory.mktemp("attacked")) as api:
        api.incident = stage_incident(api)
        yield api

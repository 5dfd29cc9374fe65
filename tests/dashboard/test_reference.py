"""/docs in a browser: every route can be executed just as its examples fill it in."""

from tests.dashboard.conftest import new_page
from tests.service.calls import ok

# Rows are written first and deleted last, so that the examples in between find them.
ORDER = ["post", "put", "patch", "get", "delete"]


def execute(route):
    """The status and the body that the page shows."""
    route.locator("button.execute").click()
    outcome = route.locator(".live-responses-table .response, .validation-errors").inner_text()
    status, _, body = outcome.partition("\t")
    return status.strip(), body


def test_every_route_executes_and_a_write_can_be_tried_twice(browser, embedded_api):
    paths = ok(embedded_api.get("/openapi.json"))["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    # Within a method, what names no existing thing comes first.
    routes.sort(key=lambda route: (ORDER.index(route[0]), "{" in route[1]))
    assert len(routes) > 20
    with new_page(browser, embedded_api.base_url) as page:
        page.goto("/docs")
        for method, path in routes:
            route = page.locator(f".opblock-{method}", has=page.locator(f'[data-path="{path}"]'))
            title = route.locator(".opblock-summary-control")
            title.dispatch_event("click")
            status, body = execute(route)
            if '"duplicates"' in body:
                route.locator("button.btn-clear").click()
                status, body = execute(route)
                assert '"duplicates": 0' in body, (method, path)
            # No example can make an incident.
            assert status == "200" or "there is no incident" in body, (method, path, status, body)
            title.dispatch_event("click")

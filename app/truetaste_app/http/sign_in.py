"""Trading the admin key for a cookie, once, so that a browser can open the dashboard."""

from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from truetaste_app.http.access import COOKIE, COOKIE_SECONDS, SIGN_IN, Access, Role

router = APIRouter(include_in_schema=False)

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sign in · TrueTaste</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
form {{ display: grid; gap: .75rem; max-width: 20rem; margin: 20vh auto; padding: 1rem }}
input, button {{ font: inherit; padding: .5rem .75rem }}
h1, p {{ margin: 0 }} p {{ color: light-dark(#b42318, #fda29b) }}
</style>
<form method="post" action="{action}">
<h1>TrueTaste</h1>
<label for="key">Admin key</label>
<input id="key" name="key" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button>
<p role="alert">{complaint}</p>
</form></html>"""


def sign_in_page(complaint: str = "") -> Response:
    page = _PAGE.format(action=SIGN_IN, complaint=complaint)
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer", "X-Frame-Options": "DENY"})


@router.post(SIGN_IN)
async def sign_in(request: Request) -> Response:
    access: Access = request.app.state.access
    form = parse_qs((await request.body())[:4096].decode(errors="replace"))
    if access.role_of_key(form.get("key", [""])[0].strip().encode()) is not Role.ADMIN:
        return sign_in_page("That is not the admin key.")
    response = RedirectResponse("/dashboard", 303)
    is_https = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE,
        access.new_cookie(),
        COOKIE_SECONDS,
        httponly=True,
        secure=is_https,
        samesite="strict",
    )
    return response

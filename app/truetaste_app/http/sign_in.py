"""Trading a key for a cookie, once, so that a browser can open the dashboard or /docs."""

import re
from html import escape
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from truetaste_app.http.access import (
    COOKIE,
    COOKIE_SECONDS,
    DASHBOARD,
    SIGN_IN,
    Access,
    Role,
    opens,
)

router = APIRouter(include_in_schema=False)

MAX_FORM_BYTES = 16_384
_LOCAL_ADDRESS = re.compile(r"/[a-z][!-~]*")
"""Not `//host`, nor anything else that a browser would read as another site."""

# Only the browser knows the part of the address after "#", so a script notes where to go on to.
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sign in · TrueTaste</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
form {{ display: grid; gap: .75rem; max-width: 20rem; margin: 20vh auto; padding: 1rem }}
input, button {{ font: inherit; padding: .5rem .75rem; min-width: 0 }}
h1, p {{ margin: 0 }} p {{ color: light-dark(#b42318, #fda29b) }}
</style>
<form method="post" action="{action}">
<h1>TrueTaste</h1>
<label for="key">Admin key, or the API key for <a href="/docs">/docs</a></label>
<input id="key" name="key" type="password" autocomplete="current-password" required autofocus>
<input name="next" type="hidden" value="{destination}">
<button>Sign in</button>
<p role="alert">{complaint}</p>
</form>
<script>
document.forms[0].onsubmit = ({{ target }}) => {{
  target.next.value ||= location.pathname + location.search + location.hash;
}};
</script></html>"""


def sign_in_page(complaint: str = "", destination: str = "") -> Response:
    page = _PAGE.format(action=SIGN_IN, complaint=complaint, destination=escape(destination))
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer", "X-Frame-Options": "DENY"})


@router.get(SIGN_IN)
async def reopen() -> Response:
    """The address that a wrong key leaves in the browser."""
    return RedirectResponse(DASHBOARD, 303)


@router.post(SIGN_IN)
async def sign_in(request: Request) -> Response:
    access: Access = request.app.state.access
    form = dict(parse_qsl((await request.body())[:MAX_FORM_BYTES].decode(errors="replace")))
    destination = form.get("next", "")
    if not _LOCAL_ADDRESS.fullmatch(destination):
        destination = DASHBOARD
    role = access.role_of_key(form.get("key", "").strip().encode())
    if not opens(role, destination):
        wanted = "API key or the admin key" if opens(Role.API, destination) else "admin key"
        return sign_in_page(f"That is not the {wanted}.", destination)
    response = RedirectResponse(destination, 303)
    response.set_cookie(
        COOKIE,
        access.new_cookie(role),
        # /docs has no way to sign out, so the API key's cookie ends with the browser's session.
        COOKIE_SECONDS if role is Role.ADMIN else None,
        httponly=True,
        secure=request.headers.get("origin", "").startswith("https:"),
        samesite="lax",  # so that a link from another site arrives signed in
    )
    return response


@router.post("/sign-out")
async def sign_out(response: Response) -> dict[str, bool]:
    response.delete_cookie(COOKIE, httponly=True)
    return {"signed_in": False}

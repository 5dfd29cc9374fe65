"""Who may ask: by key, by a browser's cookie, or, with no keys set, by being local."""

import hmac
import ipaddress
import time
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Request
from starlette.requests import cookie_parser
from starlette.types import Scope

from truetaste.errors import Forbidden, Unauthorized
from truetaste.settings import Settings

SIGN_IN = "/sign-in"
HEALTH_CHECKS = ("/healthz", "/readyz")
DASHBOARD = "/dashboard"
PAGES = ("/", DASHBOARD, f"{DASHBOARD}/", "/docs")
"""They hold no data and change nothing, so a link from any site may open them."""
COOKIE = "truetaste_admin"
COOKIE_SECONDS = 30 * 86_400
PROXY_HEADERS = frozenset(
    b"""forwarded via x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto
    x-forwarded-server x-real-ip x-client-ip true-client-ip cf-connecting-ip""".split()
)

Headers = Mapping[bytes, bytes]


class Role(Enum):
    STRANGER = auto()
    API = auto()
    ADMIN = auto()


class Access:
    def __init__(self, settings: Settings) -> None:
        keys = {Role.API: settings.api_key, Role.ADMIN: settings.admin_key}
        self._keys = {role: key.get_secret_value().encode() for role, key in keys.items() if key}

    def role(self, scope: Scope, headers: Headers) -> Role:
        path = scope["path"]
        if path in HEALTH_CHECKS:
            return Role.STRANGER
        if not self._keys:
            # A hostile page can point its own name at 127.0.0.1, but its name stays in Host.
            if not _names_loopback(headers.get(b"host", b"localhost")):
                raise Forbidden("with no keys set, the service answers only to a loopback address")
            if scope["http_version"] == "1.0" or not PROXY_HEADERS.isdisjoint(headers):
                raise Forbidden(
                    "with no keys set, a request through a proxy (or in HTTP/1.0, which proxies "
                    "speak) is refused; set TRUETASTE_API_KEY and TRUETASTE_ADMIN_KEY"
                )
            _refuse_other_sites(path, headers)
            return Role.ADMIN
        if path == SIGN_IN:
            return Role.STRANGER
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if (role := self.role_of_key(key.strip())) is Role.STRANGER:
                raise Unauthorized("the key is wrong")
            return role
        if opens(role := self._role_of_cookie(headers), path):
            _refuse_other_sites(path, headers)
            return role
        raise Unauthorized("send a key as 'Authorization: Bearer KEY'")

    def role_of_key(self, given: bytes) -> Role:
        for role, key in self._keys.items():
            if hmac.compare_digest(given, key):
                return role
        return Role.STRANGER

    @property
    def has_keys(self) -> bool:
        return bool(self._keys)

    def new_cookie(self, role: Role) -> str:
        """Holds no key, and is void once the role's key changes."""
        return self._sign(role, str(int(time.time()) + COOKIE_SECONDS))

    def _sign(self, role: Role, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._keys[role], expiry.encode(), 'sha256').hex()}"

    def _role_of_cookie(self, headers: Headers) -> Role:
        cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE, "")
        expiry = cookie.partition(".")[0]
        for role in self._keys:
            if hmac.compare_digest(cookie.encode(), self._sign(role, expiry).encode()):
                return role if int(expiry) > time.time() else Role.STRANGER
        return Role.STRANGER


def opens(role: Role, address: str) -> bool:
    """Whether signing in with this role's key gets a browser there."""
    return role is Role.ADMIN or (role is Role.API and not address.startswith(DASHBOARD))


async def require_admin(request: Request) -> None:
    if request.scope["role"] is not Role.ADMIN:
        raise Forbidden("this needs the admin key (TRUETASTE_ADMIN_KEY)")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    name, colon, port = host.decode("latin-1").rpartition(":")
    return is_loopback((name if colon and port.isdecimal() else name + colon + port).strip("[]"))


def _refuse_other_sites(path: str, headers: Headers) -> None:
    if path in PAGES and headers.get(b"sec-fetch-dest", b"document") == b"document":
        return
    site = headers.get(b"sec-fetch-site")
    page = headers.get(b"origin") or headers.get(b"referer")
    if site == b"same-origin" or (site in (None, b"none") and page is None):
        return
    try:
        is_ours = site is None and urlsplit(page or b"").netloc == headers.get(b"host")
    except ValueError:
        is_ours = False
    if not is_ours:
        raise Forbidden("requests from another site's page are refused")

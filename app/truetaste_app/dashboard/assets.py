"""The dashboard's files, and the headers that keep the page to itself."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import Response

from truetaste.errors import NotFound

STATIC = Path(__file__).with_name("static")
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

PLOTLY = distribution("plotly")
"""Only its bundled script is used: importing the package would be slow and large."""

EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
"""Plotly adds its rules through an empty style element."""
POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",
}


def page(is_demo: bool, has_keys: bool) -> Response:
    template = (STATIC / "index.html").read_text("utf-8")
    text = template.format(
        plotly=PLOTLY.version,
        mode="demo" if is_demo else "service",
        sign_out="" if has_keys else "hidden",
    )
    return Response(text, headers=HEADERS, media_type="text/html")


def static_file(name: str) -> Response:
    if name not in _static_names():
        raise NotFound("the dashboard has no such file")
    path = STATIC / name
    return Response(path.read_bytes(), headers=HEADERS, media_type=TYPES[path.suffix])


def plotly_script(accept_encoding: str) -> Response:
    """Its address holds its version, so a browser may keep it for good."""
    body = _compressed_plotly()
    headers = HEADERS | {"Cache-Control": "private, max-age=31536000, immutable"}
    if "gzip" in accept_encoding:
        headers["Content-Encoding"] = "gzip"
    else:
        body = gzip.decompress(body)
    return Response(body, headers=headers, media_type=TYPES[".js"])


@cache
def _static_names() -> set[str]:
    files = (path for path in STATIC.rglob("*") if path.suffix in TYPES)
    return {path.relative_to(STATIC).as_posix() for path in files}


@cache
def _compressed_plotly() -> bytes:
    path = Path(str(PLOTLY.locate_file("plotly/package_data/plotly.min.js")))
    return gzip.compress(path.read_bytes(), compresslevel=4)

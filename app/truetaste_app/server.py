"""Running the application under uvicorn, tuned for sharing a process with the workers."""

import gc
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from truetaste.errors import TrueTasteError
from truetaste.settings import Settings
from truetaste_app.http.access import is_loopback
from truetaste_app.http.protocol import BoundedProtocol

DRAIN_SECONDS = 20


def claim_address(settings: Settings, host: str, port: int) -> socket.socket:
    """Bind before the slow part of starting, so that a mistake shows at once."""
    if not is_loopback(host) and not (settings.api_key and settings.admin_key):
        raise TrueTasteError(
            f"to listen on {host}, set both TRUETASTE_API_KEY and TRUETASTE_ADMIN_KEY; "
            "without them the service listens on loopback only"
        )
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise TrueTasteError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="off",
        http=BoundedProtocol,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than common proxies keep an idle connection
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests under way."""
    # A request waits this long for the interpreter each time that a busy worker thread holds it.
    sys.setswitchinterval(0.001)
    # Full collections would otherwise walk every loaded module, and pause serving for it.
    gc.freeze()
    gc.set_threshold(50_000)
    create_server(app).run([listener])

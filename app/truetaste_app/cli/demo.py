"""The command that shows the service at work."""

import logging
from typing import Annotated

import typer

from truetaste.settings import Settings
from truetaste_app.cli.serving import STARTING, Port

log = logging.getLogger(__name__)

Holdout = Annotated[
    float, typer.Option(min=0, max=0.5, help="The share of users to serve undefended.")
]


def demo(port: Port = 8000, holdout: Holdout = 0.0) -> None:
    """Serve a generated shop under live traffic and fraud, from a temporary folder."""
    from truetaste_app import server

    with server.claim_address(Settings.model_construct(), "127.0.0.1", port) as listener:
        log.info(STARTING)
        from truetaste_app.demo.stage import open_demo

        address = server.address_of(listener)
        with open_demo(address, holdout) as (app, traffic):
            logging.getLogger("truetaste_workers").setLevel(logging.WARNING)  # it refits often
            listener.listen()
            with traffic.flowing():
                typer.echo(f"\nThe shop is open. Watch it at {address}/dashboard (Ctrl-C ends it)")
                server.run(app, listener)

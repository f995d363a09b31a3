"""`dkt serve`."""

from contextlib import suppress

import click

from flows.cli.command import Command, show
from flows.cli.options import from_option, name_option


@click.command(cls=Command)
@click.option("--port", default=5001, show_default=True)
@from_option
@name_option
def serve(port: int, reference: str | None, name: str) -> None:
    """Serve a model over HTTP, on loopback."""
    from flows.services import endpoint
    from flows.services.process import free_port
    from tasks import registry

    port = free_port(port, "--port")
    with registry.chosen(name, reference) as (path, which):
        app = endpoint.application(path)

    def ready(url: str) -> None:
        show({"model": which, "url": url}, f"Serving {which} at {url}. Ctrl-C stops it.")

    with suppress(KeyboardInterrupt):
        endpoint.serve(app, port, ready)

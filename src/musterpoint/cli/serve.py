"""`musterpoint serve`."""

import os

import click

from musterpoint.common.errors import printable


@click.command("serve")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port (default: 8000); 0 picks a free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. Any address but loopback, the default, needs a token.",
)
@click.option(
    "--token-file",
    metavar="FILE",
    help="A file holding the token that clients must send. Or set MUSTERPOINT_TOKEN.",
)
@click.option("--logs", metavar="DIR", help="The folder that keeps every drill's log.")
@click.option("--site", metavar="FILE", multiple=True, help="Offer this site too.")
@click.option("--profile", metavar="FILE", multiple=True, help="Offer this profile too.")
@click.option("--scenario", metavar="FILE", multiple=True, help="Offer this scenario too.")
@click.option("--allow-host", metavar="NAME", multiple=True, help="Answer to this host name too.")
@click.option(
    "--allow-origin",
    metavar="URL",
    multiple=True,
    help="Let pages from this origin drive the server, such as a WebGL build.",
)
def command(
    port: int,
    host: str,
    token_file: str | None,
    logs: str | None,
    site: tuple[str, ...],
    profile: tuple[str, ...],
    scenario: tuple[str, ...],
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
) -> None:
    """Serve crews to simulators over HTTP and WebSocket, and the live view to browsers.

    Clients name sites, profiles and scenarios, never files. The first of each that you give
    here is their default.
    """
    from musterpoint.common.files import read_text
    from musterpoint.server.running import default_logs, serve

    token = os.environ.get("MUSTERPOINT_TOKEN") or None
    if token_file is not None:
        token = read_text(token_file, 1 << 20).strip()
    folder = logs or default_logs()

    def ready(url: str) -> None:
        click.echo(f"Live view: {url}/")
        click.echo(f"Schema:    {url}/openapi.json")
        click.echo(f"Logs:      {printable(os.fspath(folder))}")
        if token:
            click.echo("Clients must send the token.")
        click.echo("Press Ctrl-C to stop.")

    serve(
        host,
        port,
        token=token,
        logs=folder,
        sites=site,
        profiles=profile,
        scenarios=scenario,
        allow_hosts=allow_host,
        allow_origins=allow_origin,
        ready=ready,
    )

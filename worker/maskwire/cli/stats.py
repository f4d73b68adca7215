"""`maskwire stats`."""

import signal
import sys
from typing import Annotated

from typer import Option

from maskwire.cli import options
from maskwire.extras import needs_extra
from maskwire.logs import log_to_standard_error
from maskwire.settings.loading import load_settings


def stats(
    bootstrap_servers: options.BootstrapServers = None,
    group: Annotated[str | None, Option(help="The workers' group. This command's own is GROUP.stats.")] = None,
    output: Annotated[str | None, Option(help="The topic of anonymized events. Only its headers are used.")] = None,
    config: options.Config = None,
    port: Annotated[int, Option(min=1, max=65_535, help="The page's port.")] = 6066,
    host: Annotated[str, Option(help="The address to listen on. The page has no login.")] = "127.0.0.1",
) -> None:
    """Serve counts by label and source topic, and a drift signal, until SIGTERM."""
    # Until the event loop takes the signal over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings = load_settings(config, {"bootstrap_servers": bootstrap_servers, "group": group, "output": output})
    log_to_standard_error(settings.log_format)
    with needs_extra("faust", "maskwire stats"):
        from maskwire.stats.service import serve
    serve(settings, host, port)

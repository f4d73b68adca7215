"""`maskwire status`."""

import sys
import time
from typing import Annotated

import orjson
from rich.console import Console
from typer import Option

from maskwire.cli import options
from maskwire.errors import SetupError
from maskwire.operations.snapshot import take_snapshot
from maskwire.operations.status import assess
from maskwire.operations.status_page import show
from maskwire.settings.loading import load_settings
from maskwire.stream.connection import connect

# Wide enough that no name is folded in a pipe or a log.
_WIDTH_OFF_A_TERMINAL = 1000


def status(
    bootstrap_servers: options.BootstrapServers = None,
    group: Annotated[str | None, Option(help="The workers' consumer group.")] = None,
    config: options.Config = None,
    seconds: Annotated[int, Option(min=1, max=3600, help="How long to watch, for the rates.")] = 10,
    catch_up_minutes: Annotated[int, Option(min=1, help="Count the workers needed to catch up in this time.")] = 15,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show a group's workers, lag and rates, and how many workers it needs. Joins no group and writes nothing."""
    settings = load_settings(config, {"bootstrap_servers": bootstrap_servers, "group": group})
    if not settings.bootstrap_servers or not settings.group:
        raise SetupError("status needs --bootstrap-servers and --group")
    admin = connect(settings)
    # With --group, the inputs in the settings may be another group's.
    before = take_snapshot(admin, settings, () if group else settings.input)
    if sys.stderr.isatty():
        print(f"watching {settings.group} for {seconds} s", file=sys.stderr)
    time.sleep(seconds)
    after = take_snapshot(admin, settings, {topic for topic, _ in before.positions})
    found = assess(settings.group, before, after, settings.batch.max_records, 60 * catch_up_minutes)
    if as_json:
        print(orjson.dumps(found).decode())
    else:
        show(
            found, Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else _WIDTH_OFF_A_TERMINAL)
        )

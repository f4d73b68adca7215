"""`maskwire check`, `status`, `inspect`, `forget` and `stats`."""

import logging
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import orjson
from click import IntRange, command, option

from maskwire.cli import flags
from maskwire.cli.flags import settings_from, taking
from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.operations.check import run_checks
from maskwire.operations.findings import Level
from maskwire.operations.forget import forget_person
from maskwire.operations.inspection import inspect_topics
from maskwire.operations.person import Person
from maskwire.operations.snapshot import take_snapshot
from maskwire.operations.status import assess
from maskwire.operations.status_page import show
from maskwire.service.topics import check_names
from maskwire.support.extras import needs_extra
from maskwire.support.logs import log_to_standard_error
from maskwire.support.terminal import plain_console
from maskwire.support.textfiles import STANDARD_INPUT, numbered_lines


@command()
@taking(*flags.WORKER)
def check(**chosen: Any) -> None:
    """Test what `run` would need with the same flags, and warn of unsafe set-ups. Changes nothing."""
    settings = settings_from(chosen)
    # The findings say what the log would.
    logging.getLogger("maskwire").setLevel(logging.ERROR)
    counts: Counter[Level] = Counter()
    for finding in run_checks(settings):
        print(finding, flush=True)
        counts[finding.level] += 1
    print(f"\nfailures: {counts[Level.FAIL]}, warnings: {counts[Level.WARN]}")
    sys.exit(2 if counts[Level.FAIL] else 0)


@command()
@taking(flags.servers, flags.group, flags.config)
@option("--seconds", type=IntRange(1, 3600), default=10, help="How long to watch, for the rates.")
@option("--catch-up-minutes", type=IntRange(1), default=15, help="Count the workers needed to catch up in this time.")
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(seconds: int, catch_up_minutes: int, as_json: bool, **chosen: Any) -> None:
    """Show a group's workers, lag and rates, and how many workers it needs. Joins no group and writes nothing."""
    settings = settings_from(chosen)
    if not settings.bootstrap_servers or not settings.group:
        raise SetupError("status needs --bootstrap-servers and --group")
    cluster = Cluster(Clients.of(settings))
    # With --group, the inputs in the settings may be another group's.
    before = take_snapshot(cluster, settings.group, () if chosen["group"] else settings.input)
    if sys.stderr.isatty():
        print(f"watching {settings.group} for {seconds} s", file=sys.stderr)
    time.sleep(seconds)
    after = take_snapshot(cluster, settings.group, {topic for topic, _ in before.positions})
    found = assess(settings.group, before, after, settings.batch.max_records, 60 * catch_up_minutes)
    if as_json:
        print(orjson.dumps(found).decode())
    else:
        show(found, plain_console())


@command()
@taking(*flags.READING)
@option("--sample", type=IntRange(1), default=1000, help="How many of the newest records to read.")
@option("--save", type=Path, help="Also write the draft to this new file, for --config.")
def inspect(sample: int, save: Path | None, **chosen: Any) -> None:
    """Report what becomes of each field of a live topic, and draft its settings. Writes nothing to Kafka."""
    settings = settings_from(chosen)
    if not settings.bootstrap_servers or not settings.input:
        raise SetupError("inspect needs --bootstrap-servers and --input")
    inspect_topics(settings, sample, plain_console(), save)


@command()
@taking(*flags.WORKER)
@option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
def forget(**chosen: Any) -> None:
    """Erase one person, whose phone numbers, addresses or ids are on standard input, one a line."""
    settings = settings_from(chosen)
    check_names(settings.model_copy(update={"dry_run": False}))
    forget_person(settings, Person(list(numbered_lines(STANDARD_INPUT)), settings.detect.phone_regions))


@command()
@taking(flags.servers, flags.group, flags.output, flags.config)
@option("--port", type=IntRange(1, 65_535), default=6066, help="The page's port.")
@option("--host", default="127.0.0.1", help="The address to listen on. The page has no login.")
def stats(port: int, host: str, **chosen: Any) -> None:
    """Serve counts by label and source topic, and a drift signal, until SIGTERM. Its own group is GROUP.stats."""
    # Until the event loop takes the signal over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings = settings_from(chosen)
    log_to_standard_error(settings.log_format)
    with needs_extra("faust", "maskwire stats"):
        from maskwire.stats.service import serve
    serve(settings, host, port)

"""`maskwire review` and `maskwire review export`."""

import logging
import os
import sys
import threading
from contextlib import closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from maskwire.cli import options
from maskwire.cli.worker_flags import with_worker_flags
from maskwire.codecs.json_values import dump_json
from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import SetupError
from maskwire.logs import log_to_standard_error
from maskwire.pipeline import Pipeline
from maskwire.review.export import examples, reviewed_items
from maskwire.review.login import Logins
from maskwire.settings.model import Settings
from maskwire.stream.clients import reader_client
from maskwire.stream.threads import stop_on_signal
from maskwire.stream.topics import Cluster, check_names

log = logging.getLogger(__name__)
review = typer.Typer()


class Layout(StrEnum):
    JSONL = "jsonl"
    DOCCANO = "doccano"


@review.callback(invoke_without_command=True)
@with_worker_flags
def serve(
    settings: Settings,
    context: typer.Context,
    port: Annotated[int, Option(min=0, max=65_535, help="The page's port.")] = 8080,
    host: Annotated[str, Option(help="The address to listen on. Beyond loopback, put TLS in front.")] = "127.0.0.1",
) -> None:
    """Serve the review page and its API, until SIGTERM."""
    if context.invoked_subcommand:
        context.obj = settings
        return
    # Here, so that no other command waits for Flask.
    from maskwire.review.server import listen, serving

    stop = stop_on_signal()
    settings = settings.model_copy(update={"dry_run": False})
    check_names(settings)
    logins = Logins(settings)
    listener, address = listen(host, port)
    log_to_standard_error(settings.log_format)
    topics = Cluster(settings).prepare()
    pipeline = Pipeline(settings, load_tagger(settings), options.any_secret(settings), topics)
    with serving(settings, logins, pipeline, listener, stop):
        log.info("ready: the review page is at %s", address)
        stop.wait()


@review.command()
@with_worker_flags
def export(
    settings: Settings,
    context: typer.Context,
    file: Annotated[
        Path | None, Argument(help="A new file, which will hold raw data. Default: standard output.")
    ] = None,
    layout: Annotated[Layout, Option("--as", help="Our JSON Lines, or Doccano's.")] = Layout.JSONL,
) -> None:
    """Write approved and corrected messages as training data."""
    if not settings.review:
        settings = context.obj  # The flags came before `export`.
    if not (settings.bootstrap_servers and settings.review):
        raise SetupError("missing --bootstrap-servers or --review")
    if not (verdicts := Cluster(settings).describe([settings.verdicts]).get(settings.verdicts)):
        raise SetupError(f"{settings.verdicts} does not exist, so {settings.review} has no verdicts")
    if file and file.exists():
        raise SetupError(f"{file} exists; an earlier export may hold messages that Kafka no longer has")
    written = gone = 0
    with (
        closing(reader_client(settings)) as consumer,
        open(file, "xb", opener=_for_owner_only) if file else nullcontext(sys.stdout.buffer) as out,
    ):
        for verdict, item in reviewed_items(consumer, settings.review, verdicts, threading.Event()):
            gone += item is None
            for example in examples(verdict, item, settings, layout is Layout.DOCCANO) if item else ():
                out.write(dump_json(example) + b"\n")
                written += 1
    log.info("wrote %d texts; %d reviewed items are no longer in %s", written, gone, settings.review)


def _for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

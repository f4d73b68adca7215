"""`maskwire review` and `maskwire review export`."""

import logging
import os
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from click import Choice, Context, IntRange, argument, group, option, pass_context, pass_obj

from maskwire.cli import flags
from maskwire.cli.flags import given, settings_from, taking
from maskwire.codecs.json_values import dump_json
from maskwire.core.errors import SetupError
from maskwire.core.records import Topics
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import StateTopic, forgotten_key
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.page.login import Logins
from maskwire.review.queue.export import examples, reviewed_items
from maskwire.service.topics import check_names, prepare_topics
from maskwire.settings.loading import any_secret
from maskwire.support.access import local_user, log_access
from maskwire.support.logs import log_to_standard_error
from maskwire.support.threads import stop_on_signal

log = logging.getLogger(__name__)


@group(invoke_without_command=True)
@taking(*flags.WORKER)
@option("--port", type=IntRange(0, 65_535), default=8080, help="The page's port.")
@option("--host", default="127.0.0.1", help="The address to listen on. Beyond loopback, put TLS in front.")
@pass_context
def review(context: Context, /, port: int, host: str, **chosen: Any) -> None:
    """Serve the review page and its API, until SIGTERM."""
    if context.invoked_subcommand:
        context.obj = given(chosen)
        return
    # Here, so that no other command waits for Flask.
    from maskwire.review.page.server import listen, serving

    stop, settings = stop_on_signal(), settings_from(chosen | {"dry_run": "false"})
    check_names(settings)
    logins = Logins(settings)
    listener, address = listen(host, port)
    log_to_standard_error(settings.log_format)
    cluster = Cluster(Clients.of(settings))
    topics = prepare_topics(cluster, settings, settings.state)
    pipeline = Pipeline(settings, load_tagger(settings), any_secret(settings), topics)
    with stop.expected(), serving(settings, cluster, topics, logins, pipeline, listener, stop):
        log.info("ready: the review page is at %s", address)
        stop.wait()


@review.command()
@argument("file", type=Path, required=False)
@option("--as", "layout", type=Choice(["jsonl", "doccano"]), default="jsonl", help="Our JSON Lines, or Doccano's.")
@taking(*flags.WORKER)
@pass_obj
def export(flags_before: dict[str, Any], /, file: Path | None, layout: str, **chosen: Any) -> None:
    """Write approved and corrected messages as training data, to a new FILE or standard output. It is raw data."""
    settings = settings_from(flags_before | given(chosen))
    if not (settings.bootstrap_servers and settings.review):
        raise SetupError("missing --bootstrap-servers or --review")
    log_to_standard_error(settings.log_format)
    clients = Clients.of(settings)
    cluster = Cluster(clients)
    topics = Topics(cluster.describe([settings.verdicts, settings.state]))
    if settings.verdicts not in topics.by_name:
        raise SetupError(f"{settings.verdicts} does not exist, so {settings.review} has no verdicts")
    if file and file.exists():
        raise SetupError(f"{file} exists; an earlier export may hold messages that Kafka no longer has")
    written = gone = 0
    with (
        closing(Reader(clients.reader())) as reader,
        open(file, "xb", opener=_for_owner_only) if file else nullcontext(sys.stdout.buffer) as out,
    ):
        forgotten = StateTopic(cluster, reader, topics[settings.state]).forgotten()
        for verdict, item in reviewed_items(reader, settings.review, topics[settings.verdicts]):
            gone += item is None
            if item and forgotten_key(item.source, item.timestamp) not in forgotten:
                log_access("export", local_user(), items=[item.id], sources=[item.source])
                for example in examples(verdict, item, settings, layout == "doccano"):
                    out.write(dump_json(example) + b"\n")
                    written += 1
        out.flush()
    log.info("wrote %d texts; %d reviewed items are no longer in %s", written, gone, settings.review)


def _for_owner_only(path: str, mode: int) -> int:
    return os.open(path, mode, 0o600)

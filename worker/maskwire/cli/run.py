"""`maskwire run`."""

import logging
import threading
from contextlib import closing
from importlib.metadata import version
from typing import Annotated

from typer import Option

from maskwire.cli import options
from maskwire.cli.worker_flags import with_worker_flags
from maskwire.detect.taggers.devices import choose_device
from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import UnavailableError
from maskwire.logs import log_to_standard_error
from maskwire.pipeline import Pipeline
from maskwire.policy.masker import policy_version
from maskwire.service import Service
from maskwire.settings.model import Settings
from maskwire.stream.clients import consumer_client, with_client_id
from maskwire.stream.pool import open_pipelines, process_count
from maskwire.stream.probes import Probes
from maskwire.stream.processor import Pulse, process_patiently
from maskwire.stream.reader import read_ranges, unread_ranges
from maskwire.stream.tally import Tally
from maskwire.stream.threads import stop_on_signal
from maskwire.stream.topics import Cluster, check_names

log = logging.getLogger(__name__)


@with_worker_flags
def run(
    settings: Settings,
    http_port: Annotated[
        int | None, Option(min=1, max=65_535, help="Serve /metrics, /readyz and /healthz on this port.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the outcomes of the backlog, write nothing, and exit.")
    ] = False,
) -> None:
    """Anonymize a Kafka topic, exactly once, until SIGTERM."""
    stop = stop_on_signal()
    check_names(settings)
    if settings.dry_run:
        print(f"dry run: {_count(settings, stop).summary()}")
        return
    secret = options.lasting_secret(settings)
    settings = with_client_id(settings, secret)
    device = choose_device(settings.device)
    probes = Probes(settings)
    with probes.served():
        log_to_standard_error(settings.log_format)
        topics = Cluster(settings).prepare()
        with open_pipelines(settings, process_count(settings, device), secret, topics) as pipelines:
            for policy in {policy_version(settings.policy_for(name)) for name in settings.input}:
                probes.metrics.info.labels(version("maskwire"), pipelines[0].model, policy, device).set(1)
            if not stop.is_set():
                log.info("stopped: %s", Service(settings, pipelines, topics, stop).work(probes).summary())


def _count(settings: Settings, stop: threading.Event) -> Tally:
    topics = Cluster(settings).prepare()
    pipeline = Pipeline(settings, load_tagger(settings), options.any_secret(settings), topics)
    tally = Tally(brake=False)
    with closing(consumer_client(settings)) as consumer:
        ranges = unread_ranges(consumer, settings, topics)
        try:
            for records in read_ranges(consumer, ranges, settings.batch.max_records, stop):
                tally.add(zip(records, process_patiently(pipeline, records, stop, Pulse()), strict=True))
        except UnavailableError:
            if not stop.is_set():
                raise
    pipeline.warn_of_unmatched_paths()
    return tally

"""`maskwire run`."""

import gc
import logging
import signal
import threading
from contextlib import closing
from typing import Annotated

from typer import Option

from maskwire.cli import options
from maskwire.detect.taggers.devices import choose_device
from maskwire.errors import SetupError, UnavailableError
from maskwire.pipeline import Topics
from maskwire.settings.loading import HOW_TO_MAKE_A_SECRET, load_settings, read_secret
from maskwire.settings.model import Settings
from maskwire.stream.clients import consumer_client
from maskwire.stream.pool import open_pipelines, process_count
from maskwire.stream.processor import Processes, Pulse, process_patiently
from maskwire.stream.reader import read_ranges, unread_ranges
from maskwire.stream.tally import Tally
from maskwire.stream.topics import Cluster, check_names
from maskwire.stream.worker import Worker

log = logging.getLogger(__name__)


def run(
    bootstrap_servers: options.BootstrapServers = None,
    group: Annotated[str | None, Option(help="The consumer group. Workers in one group share the work.")] = None,
    input_topics: options.Input = None,
    output: Annotated[str | None, Option(help="The topic for anonymized events.")] = None,
    review: Annotated[str | None, Option(help="The topic for unsure events. It holds raw data.")] = None,
    dead_letter: Annotated[str | None, Option(help="The topic for bad input. It holds raw data.")] = None,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    processes: Annotated[
        int | None, Option(help="How many processes tag. Default: 1 on a CPU, up to 6 on a GPU.")
    ] = None,
    threshold: options.Threshold = None,
    secret_file: options.SecretFile = None,
    value_format: options.Format = None,
    registry_url: options.RegistryUrl = None,
    start: Annotated[
        str | None, Option(help="Where a new group begins: earliest (the default), latest or a time.")
    ] = None,
    instance: Annotated[str | None, Option(help="A lasting name of this worker, unique in its group.")] = None,
    create_topics: Annotated[
        bool, Option("--create-topics", help="Make missing topics like the input. Those with raw data keep it 7 days.")
    ] = False,
    skip_lost_offsets: Annotated[
        bool, Option("--skip-lost-offsets", help="Go on even though retention deleted unread records.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the outcomes of the backlog, write nothing, and exit.")
    ] = False,
) -> None:
    """Anonymize a Kafka topic, exactly once, until SIGTERM."""
    stop = _stop_on_signal()
    flags = {
        "bootstrap_servers": bootstrap_servers,
        "group": group,
        "input": options.joined(input_topics),
        "output": output,
        "review": review,
        "dead_letter": dead_letter,
        "model": model,
        "profile": profile,
        "device": device,
        "processes": processes,
        "unsure__threshold": threshold,
        "secret_file": secret_file,
        "format": value_format,
        "registry__url": registry_url,
        "start": start,
        "instance": instance,
        "create_topics": create_topics or None,
        "skip_lost_offsets": skip_lost_offsets or None,
        "dry_run": dry_run or None,
    }
    settings = load_settings(config, flags)
    check_names(settings)
    secret = options.any_secret(settings) if settings.dry_run else read_secret(settings)
    if secret is None:
        raise SetupError(
            "keys and ids are pseudonymized, which needs a secret. Make one, keep it, and give the same to every "
            f"worker: {HOW_TO_MAKE_A_SECRET} (or --secret-file)"
        )
    device = choose_device(settings.device)
    topics = Cluster(settings).prepare()
    with open_pipelines(
        settings, 1 if settings.dry_run else process_count(settings, device), secret, topics
    ) as pipelines:
        if settings.dry_run:
            print(f"dry run: {_count(settings, pipelines[0], topics, stop).summary()}")
        elif not stop.is_set():
            worker = Worker(settings, pipelines, topics, stop)
            # What has been loaded so far lasts, and need not be searched for cycles again and again.
            gc.freeze()
            worker.run()
            log.info("stopped: %s", worker.tally.summary())


def _count(settings: Settings, pipeline: Processes, topics: Topics, stop: threading.Event) -> Tally:
    tally = Tally(brake=False)
    with closing(consumer_client(settings)) as consumer:
        ranges = unread_ranges(consumer, settings, topics)
        for records in read_ranges(consumer, ranges, settings.batch.max_records, stop):
            try:
                tally.add(zip(records, process_patiently(pipeline, records, stop, Pulse()), strict=True))
            except UnavailableError:
                break
    return tally


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()

    def request_stop(number: int, _: object) -> None:
        # On a thread, since this handler may have interrupted code that holds the event's lock.
        threading.Thread(target=stop.set).start()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, request_stop)
    return stop

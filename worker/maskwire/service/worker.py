"""One worker process: three loops, for the input, the releases and the expiry of held events."""

import gc
import logging
import socket
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version

from maskwire.core.records import Topics
from maskwire.detect.taggers.devices import choose_device
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import Clients, secret_fingerprint
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.pipeline.masker import policy_version
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.queue.expiry import Expiry
from maskwire.review.queue.releases import Releaser
from maskwire.service.hold_cap import HoldCap
from maskwire.service.metrics import InputObserver, VerdictObserver
from maskwire.service.probes import Probes
from maskwire.service.processes import open_pipelines, process_count
from maskwire.service.tally import Tally
from maskwire.service.topics import prepare_topics
from maskwire.service.wiring import Wiring
from maskwire.settings.loading import any_secret, lasting_secret
from maskwire.settings.model import Settings
from maskwire.stream.handler import handle_patiently
from maskwire.stream.loop import LoopConfig
from maskwire.support.logs import log_to_standard_error
from maskwire.support.threads import Stop, alongside

log = logging.getLogger(__name__)


def run_worker(settings: Settings, stop: Stop) -> None:
    """Connects, loads the model and works until `stop` is set. Raises SetupError or WorkerError."""
    secret, device, probes = lasting_secret(settings), choose_device(settings.device), Probes(settings)
    # The group's members then show whether they share one secret.
    client_id = f"maskwire-{secret_fingerprint(secret)}-{settings.instance or socket.gethostname()}"
    with probes.served():
        log_to_standard_error(settings.log_format)
        cluster = Cluster(Clients.of(settings, client_id))
        topics = prepare_topics(cluster, settings)
        with open_pipelines(settings, process_count(settings.processes, device), secret, topics) as pipelines:
            for policy in {policy_version(settings.policy_for(name)) for name in settings.input}:
                probes.metrics.info.labels(version("maskwire"), pipelines[0].model, policy, device).set(1)
            log.info("stopped: %s", work(Wiring(settings, cluster, topics, pipelines, stop), probes).summary())


def work(wiring: Wiring, probes: Probes) -> Tally:
    """Runs the loops until the wiring's `stop` is set, and gives what became of the input."""
    settings, stop, pool = wiring.settings, wiring.stop, wiring.pool
    tally = Tally(settings.limits.dead_letter_brake)
    with wiring, stop.expected():
        feed = wiring.load_wordings()
        probes.pool = pool
        probes.metrics.wordings.set_function(lambda: len(feed.in_force))
        offsets = input_offsets(wiring.cluster, wiring.reader(), settings, wiring.topics)
        observer = InputObserver(probes.metrics, tally)
        config = LoopConfig(settings.input, wiring.anonymize, settings.batch, observer, pool.size, poll_seconds=0.01)
        loop = wiring.loop(config, offsets)
        # What has been loaded so far lasts, and need not be searched for cycles again and again.
        gc.freeze()
        watchers: list[Callable[[], None]] = [lambda: feed.follow(stop), lambda: pool.watch(stop)]
        with alongside(stop, lambda: _release(wiring, probes), lambda: _expire(wiring), *watchers):
            log.info("ready: group %s reads %s", settings.group, ", ".join(settings.input))
            probes.ready = lambda: not stop.is_set()
            loop.run()
    return tally


def dry_run(settings: Settings, stop: Stop) -> Tally:
    """Counts the outcomes of what the group would read now. It joins no group and writes nothing."""
    cluster = Cluster(Clients.of(settings))
    topics = prepare_topics(cluster, settings)
    pipeline = Pipeline(settings, load_tagger(settings), any_secret(settings), topics)
    handler, tally = HoldCap(pipeline.process, settings.limits.max_held_per_minute).handle, Tally(brake=False)
    with closing(Reader(cluster.clients.reader(), stop)) as reader, stop.expected():
        offsets = input_offsets(cluster, reader, settings, topics)
        ranges = {p: range(offsets.position(p), reader.bounds(p).stop) for p in topics.partitions(settings.input)}
        for records in reader.read(ranges, settings.batch.max_records):
            tally.add(list(zip(records, handle_patiently(handler, records, stop), strict=True)))
    pipeline.warn_of_unmatched_paths()
    return tally


def input_offsets(cluster: Cluster, reader: Reader, settings: Settings, topics: Topics) -> GroupOffsets:
    """Gives the offsets of the input's group, with the `start` setting applied to the topics that are new to it."""
    offsets = GroupOffsets(cluster, settings.group or "", settings.skip_lost_offsets)
    for name in settings.input:
        partitions, output = topics.partitions([name]), topics[settings.output_for(name)]
        # In a group that has read a topic before, a partition without an offset was added since.
        if not offsets.is_new_to(partitions):
            continue
        if settings.start != "earliest":
            offsets.start_at(partitions, settings.start, reader)
        elif not settings.dry_run and any(map(reader.bounds, topics.partitions([output.name]))):
            log.warning(
                "the group %s is new to %s and starts at its earliest offset, but %s is not empty: "
                "events that another group has published will be there twice. See --start",
                *(settings.group, name, output.name),
            )
    return offsets


def _release(wiring: Wiring, probes: Probes) -> None:
    settings, dead_letters = wiring.settings, wiring.topics[wiring.settings.dead_letter]
    releaser = Releaser(wiring.pool.process, wiring.reader(), settings.review or "", settings.verdicts, dead_letters)
    observer = VerdictObserver(probes.metrics, Tally(brake=False, noun="verdict"))
    offsets = GroupOffsets(wiring.cluster, settings.release_group, settings.skip_lost_offsets)
    wiring.loop(LoopConfig([settings.verdicts], releaser.handle, settings.batch, observer), offsets).run()


def _expire(wiring: Wiring) -> None:
    settings = wiring.settings
    age_ms, drop = settings.queue.expire_after_hours * 3_600_000, settings.queue.on_expiry == "drop"
    expiry = Expiry(wiring.reader(), wiring.topics[settings.verdicts], age_ms, "drop" if drop else "expire")
    config = LoopConfig([settings.review or ""], expiry.handle, settings.batch, delay=expiry.delay)
    wiring.loop(config, GroupOffsets(wiring.cluster, settings.expiry_group, True), transactional=False).run()

"""One worker process: three loops, for the input, the releases and the expiry of held events."""

import gc
import logging
import os
import socket
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version

from maskwire.core.errors import SetupError, UnavailableError
from maskwire.core.records import Route
from maskwire.detect.taggers.devices import choose_device
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import StateTopic
from maskwire.pipeline.masker import policy_version
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.queue.expiry import Expiry, expiry_age_ms
from maskwire.review.queue.releases import Releaser
from maskwire.service.groups import apply_start, fix_starts, groups_of
from maskwire.service.metrics import InputObserver, VerdictObserver
from maskwire.service.probes import Probes
from maskwire.service.processes import open_pipelines, process_count
from maskwire.service.registration import Registration, Versions, client_id, register, registrations
from maskwire.service.tally import Tally
from maskwire.service.topics import prepare_topics
from maskwire.service.until import Until
from maskwire.service.wiring import Wiring
from maskwire.settings.loading import any_secret, lasting_secret
from maskwire.settings.model import Settings
from maskwire.stream.handler import handle_patiently, patiently
from maskwire.stream.loop import LoopConfig
from maskwire.support.logs import log_to_standard_error
from maskwire.support.memory import settle_memory
from maskwire.support.threads import Stop, alongside, until_stopped

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2


def run_worker(settings: Settings, stop: Stop) -> None:
    """Connects, loads the model and works until `stop` is set. Raises SetupError or WorkerError."""
    secret, device, probes = lasting_secret(settings), choose_device(settings.device), Probes(settings)
    own = Registration.of(settings, secret)
    with probes.served(), stop.expected():
        log_to_standard_error(settings.log_format)
        clients = Clients.of(settings, client_id(secret, settings.instance or f"{socket.gethostname()}-{os.getpid()}"))
        cluster = until_stopped(lambda: Cluster(clients), stop)
        topics = until_stopped(lambda: prepare_topics(cluster, settings, settings.state), stop)
        with open_pipelines(settings, process_count(settings.processes, device), secret, topics) as pipelines:
            for policy in {policy_version(settings.policy_for(name)) for name in settings.input}:
                probes.metrics.info.labels(version("maskwire"), pipelines[0].model, policy, device).set(1)
            log.info("stopped: %s", work(Wiring(settings, cluster, topics, pipelines, stop), probes, own).summary())


def work(wiring: Wiring, probes: Probes, own: Registration | None = None) -> Tally:
    """Registers as `own`, runs the loops until the wiring's `stop` is set, and gives what became of the input."""
    settings, stop, pool = wiring.settings, wiring.stop, wiring.pool
    tally = Tally(settings.limits.dead_letter_brake)
    with wiring, stop.expected():
        state = wiring.state(settings.state)
        if own:
            patiently(lambda: register(own, state, wiring.cluster, stop), stop)
        feed = patiently(wiring.load_wordings, stop)
        probes.pool = pool
        probes.metrics.wordings.set_function(lambda: len(feed.in_force))
        groups = groups_of(settings, wiring.cluster, state, wiring.topics)
        with closing(Reader(wiring.cluster.clients.reader(), stop)) as reader:
            patiently(lambda: fix_starts(groups, settings, reader, stop), stop)
        observer = InputObserver(probes.metrics, tally)
        handler = patiently(lambda: wiring.input_handler(state), stop)
        partitions, point = wiring.topics.partitions(settings.input), settings.until
        until = patiently(lambda: Until(point, partitions, wiring.reader()), stop) if point else None
        delay = until.delay if until else None
        config = LoopConfig(settings.input, handler, settings.batch, observer, pool.size, 0.01, delay)
        loop = wiring.loop(config, groups.input, versions=Versions.of(settings, pool.model))
        settle_memory()
        with alongside(
            stop,
            partial(_release, wiring, groups.releases, probes),
            partial(_expire, wiring, groups.expiry),
            partial(_watch_topics, wiring, state, own),
            partial(feed.follow, stop),
            partial(pool.watch, stop),
            partial(until.wait, groups.input, stop) if until else stop.wait,
        ):
            log.info("ready: group %s reads %s", settings.group, ", ".join(settings.input))
            probes.ready = lambda: not stop.is_set()
            loop.run()
        # Some of torch's libraries report frozen objects as leaks when the process ends.
        gc.unfreeze()
        if until and not until.is_reached:
            log.warning("stopped before the point of --until; run it again for the rest")
        elif until and tally.routes[Route.HELD]:
            log.warning("held events are released or expire only while a worker runs")
    return tally


def dry_run(settings: Settings, stop: Stop) -> Tally:
    """Counts the outcomes of what the group would read now. It joins no group and writes nothing."""
    cluster = Cluster(Clients.of(settings))
    topics = prepare_topics(cluster, settings, settings.state)
    pipeline = Pipeline(settings, load_tagger(settings), any_secret(settings), topics)
    tally = Tally(brake=False)
    with Wiring(settings, cluster, topics, [pipeline], stop) as wiring, stop.expected():
        reader, state = wiring.reader(), wiring.state(settings.state)
        handler = wiring.input_handler(state)
        offsets = groups_of(settings, cluster, state, topics).input
        apply_start(offsets, settings, reader)
        partitions = topics.partitions(settings.input)
        ends = Until(settings.until or "latest", partitions, reader).ends or Until("latest", partitions, reader).ends
        ranges = {partition: range(offsets.position(partition), end) for partition, end in (ends or {}).items()}
        for records in reader.read(ranges, settings.batch.max_records):
            tally.add(list(zip(records, handle_patiently(handler, records, stop), strict=True)))
    pipeline.warn_of_unmatched_paths()
    return tally


def _release(wiring: Wiring, offsets: GroupOffsets, probes: Probes) -> None:
    settings, dead_letters = wiring.settings, wiring.topics[wiring.settings.dead_letter]
    releaser = Releaser(
        wiring.late_handler(offsets.state), wiring.reader(), settings.review or "", settings.verdicts, dead_letters
    )
    observer = VerdictObserver(probes.metrics, Tally(brake=False, noun="verdict"))
    wiring.loop(LoopConfig([settings.verdicts], releaser.handle, settings.batch, observer), offsets).run()


def _expire(wiring: Wiring, offsets: GroupOffsets) -> None:
    settings, review = wiring.settings, wiring.topics[wiring.settings.review]
    age_ms, drop = expiry_age_ms(settings.queue.expire_after_hours, review), settings.queue.on_expiry == "drop"
    expiry = Expiry(wiring.reader(), wiring.topics[settings.verdicts], age_ms, "drop" if drop else "expire")
    config = LoopConfig([review.name], expiry.handle, settings.batch, delay=expiry.delay)
    wiring.loop(config, offsets, transactional=False).run()


def _watch_topics(wiring: Wiring, state: StateTopic, own: Registration | None) -> None:
    """Also learns who is forgotten, and keeps the verdict topic as wide as the review topic."""
    review, verdicts = wiring.settings.review or "", wiring.settings.verdicts
    while not wiring.stop.wait(_SECONDS_BETWEEN_LOOKS):
        with suppress(UnavailableError):
            partitions = {name: len(topic.partitions) for name, topic in wiring.watch.verify().items()}
            if partitions.get(verdicts, 0) < partitions.get(review, 0):
                wiring.cluster.grow(verdicts, partitions[review])
            state.forgotten()
            if own and (earlier := registrations(state)) and (conflict := own.route_conflict(earlier[-1])):
                raise SetupError(conflict)

"""Everything that one worker process does: anonymize, release, expire, and learn wordings. Or replay."""

import gc
import logging
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from confluent_kafka import KafkaException

from maskwire.errors import UnavailableError
from maskwire.pipeline import Topics
from maskwire.review.approvals import WordingFeed
from maskwire.review.expiry import Expiry, expiry_group
from maskwire.review.ledger import Ledger
from maskwire.review.releaser import Releaser
from maskwire.settings.model import Settings
from maskwire.stream.clients import producer_client, reader_client
from maskwire.stream.metrics import Results
from maskwire.stream.offsets import Place, bounds, committed_offsets, places
from maskwire.stream.probes import Probes
from maskwire.stream.processor import Processes, Processor
from maskwire.stream.replay import Replayer
from maskwire.stream.tally import Tally
from maskwire.stream.threads import alongside
from maskwire.stream.worker import Duty, Worker

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, settings: Settings, pipelines: Sequence[Processes], topics: Topics, stop: threading.Event
    ) -> None:
        self._settings = settings
        self._pipelines = pipelines
        self._topics = topics
        self._stop = stop

    def work(self, probes: Probes) -> Tally:
        """Until `stop` is set."""
        settings, metrics = self._settings, probes.metrics
        tally = Tally(settings.limits.dead_letter_brake)

        def count(results: Results) -> None:
            metrics.count_events(results)
            tally.add(results)

        with self._taggers() as (taggers, feed):
            probes.tagger_busy_for = taggers.busy_for
            metrics.wordings.set_function(lambda: len(feed.in_force))
            duty = Duty(settings.group or "", settings.input, count)
            worker = Worker(settings, duty, taggers, self._topics, self._stop, metrics)
            # What has been loaded so far lasts, and need not be searched for cycles again and again.
            gc.freeze()
            jobs = lambda: feed.follow(self._stop), lambda: self._release(taggers, probes), self._expire
            with alongside(self._stop, *jobs):
                log.info("ready: group %s reads %s", settings.group, ", ".join(settings.input))
                probes.ready = True
                try:
                    worker.run()
                finally:
                    probes.ready = False
        return tally

    def replay(self) -> tuple[Tally, bool]:
        """The dead letters that are there now and were not replayed before, and whether it got through them."""
        settings, topics, stop = self._settings, self._topics, self._stop
        letters, tally = topics[settings.dead_letter], Tally(brake=False)
        group = f"{letters.name}.replay"
        finished = threading.Event()
        with self._taggers() as (taggers, _), closing(reader_client(settings)) as reader:
            held = {place: bounds(reader, place) for place in places([letters])}
            ends = {place: high for place, (low, high) in held.items() if low < high}
            with closing(
                Processor([Replayer(settings, topics, reader, taggers, stop)], math.inf, stop, taggers)
            ) as replayer:
                # Letters that retention has taken are no reason to refuse the rest.
                lenient = settings.model_copy(update={"skip_lost_offsets": True})
                worker = Worker(lenient, Duty(group, [letters.name], tally.add, ends=ends), replayer, topics, stop)
                with alongside(stop, lambda: self._stop_at(group, ends, finished)):
                    worker.run()
        return tally, finished.is_set()

    @contextmanager
    def _taggers(self) -> Iterator[tuple[Processor, WordingFeed]]:
        """Which know every wording approved so far."""
        settings = self._settings
        with (
            closing(Processor(self._pipelines, settings.tagger.timeout_seconds, self._stop)) as taggers,
            closing(reader_client(settings)) as consumer,
        ):
            feed = WordingFeed(consumer, self._topics[settings.wordings], taggers.learn)
            try:
                feed.catch_up(self._stop)
            except UnavailableError:
                if not self._stop.is_set():
                    raise
            yield taggers, feed

    def _release(self, taggers: Processor, probes: Probes) -> None:
        settings, topics, stop = self._settings, self._topics, self._stop
        tally = Tally(brake=False, noun="verdict")

        def count(results: Results) -> None:
            probes.metrics.count_verdicts(results)
            tally.add(results)

        duty = Duty(f"{settings.review}.releases", [settings.verdicts], count, tick=0.1)
        with (
            closing(reader_client(settings)) as reader,
            closing(
                Processor([Releaser(settings, topics, reader, taggers, stop)], math.inf, stop, taggers)
            ) as releaser,
        ):
            Worker(settings, duty, releaser, topics, stop, probes.metrics).run()

    def _expire(self) -> None:
        settings = self._settings
        with (
            closing(reader_client(settings, expiry_group(settings))) as member,
            closing(reader_client(settings)) as reader,
        ):
            ledger = Ledger(reader, settings.verdicts, self._stop)
            Expiry(settings, member, producer_client(settings, transactional=False), ledger, self._stop).run()

    def _stop_at(self, group: str, ends: Mapping[Place, int], finished: threading.Event) -> None:
        """By the group's offsets, since another replay may be doing part of the work."""
        with closing(reader_client(self._settings, group)) as consumer:
            while not self._stop.wait(0.25):
                try:
                    reached = committed_offsets(consumer, ends, 2) if ends else {}
                except KafkaException:
                    continue
                if all(reached.get(place, 0) >= end for place, end in ends.items()):
                    finished.set()
                    self._stop.set()

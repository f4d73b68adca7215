"""The worker's loop: read, tag, commit. One thread owns both Kafka clients, and others tag."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from typing import NamedTuple

from maskwire.errors import UnavailableError
from maskwire.pipeline import Topics
from maskwire.records import Outcome
from maskwire.settings.model import Settings
from maskwire.stream.batcher import Batcher
from maskwire.stream.clients import consumer_client, producer_client
from maskwire.stream.inlet import Fetched, Inlet
from maskwire.stream.offsets import start_offsets, warn_if_output_will_repeat
from maskwire.stream.processor import Processes, Processor
from maskwire.stream.tally import Tally
from maskwire.stream.topics import written_topics
from maskwire.stream.transaction import Transactions

log = logging.getLogger(__name__)
_TICK = 0.01
# Pausing throws the prefetched records away, so it is for long stalls only.
_SECONDS_BEFORE_PAUSE = 5


class _InFlight(NamedTuple):
    batch: list[Fetched]
    outcomes: Future[list[Outcome]]


class Worker:
    def __init__(
        self, settings: Settings, pipelines: Sequence[Processes], topics: Topics, stop: threading.Event
    ) -> None:
        self.tally = Tally(settings.limits.dead_letter_brake)
        self._settings = settings
        self._stop = stop
        limits = [topics[name].max_bytes for name in written_topics(settings)]
        self._transactions = Transactions(producer_client(settings, min(limits), max(limits)), stop)
        # First, since it aborts what a predecessor of the same instance name left open.
        self._transactions.start()
        consumer = consumer_client(settings)
        warn_if_output_will_repeat(consumer, settings, topics)
        self._inlet = Inlet(consumer, start_offsets(consumer, settings, topics), stop)
        self._batcher = Batcher(settings.batch)
        self._processor = Processor(pipelines, settings.tagger.timeout_seconds, stop)
        self._in_flight: deque[_InFlight] = deque()
        self._last_read = time.monotonic()

    def run(self) -> None:
        """Until `stop` is set; the batches being tagged then are finished. Raises WorkerError or SetupError."""
        with closing(self._inlet), closing(self._processor):
            self._inlet.subscribe(list(self._settings.input))
            log.info("ready: group %s reads %s", self._settings.group, ", ".join(self._settings.input))
            while self._in_flight or not self._stop.is_set():
                self._step()

    def _step(self) -> None:
        if self._in_flight and self._in_flight[0].outcomes.done():
            self._commit(self._in_flight.popleft())
        self._processor.check()
        stopping = self._stop.is_set()
        if (room := self._batcher.room()) and not stopping:
            self._inlet.pause(False)
            self._batcher.add(self._inlet.read(room, _TICK), time.monotonic())
            self._last_read = time.monotonic()
        elif self._in_flight and (stopping or len(self._in_flight) > self._processor.width):
            wait([self._in_flight[0].outcomes], timeout=10 * _TICK)
            if time.monotonic() - self._last_read > _SECONDS_BEFORE_PAUSE:
                # Rebalances are served only by reading, and a member that does not read is put out of its group.
                self._inlet.pause(True)
                self._batcher.add(self._inlet.read(1, 0), time.monotonic())
        # One batch more than there are pipelines, so that none waits for a commit.
        idle = len(self._in_flight) < self._processor.width
        can_submit = len(self._in_flight) <= self._processor.width and not stopping
        if can_submit and (batch := self._batcher.take(time.monotonic(), tagger_idle=idle)):
            records = [item.record for item in batch if item.record]
            self._in_flight.append(_InFlight(batch, self._processor.submit(records)))

    def _commit(self, finished: _InFlight) -> None:
        try:
            outcomes = finished.outcomes.result()
        except UnavailableError:
            return self._start_over()
        read = [(item.claim, item.record) for item in finished.batch if item.record]
        results = [(record, outcome) for (claim, record), outcome in zip(read, outcomes, strict=True) if claim.live]
        reached = {item.claim: item.next_offset for item in finished.batch if item.claim.live}
        if not reached:
            return None
        sends = ((send, record.partition) for record, outcome in results for send in outcome.sends)
        offsets = {claim.place: offset for claim, offset in reached.items()}
        membership = self._inlet.membership()
        if membership is None or not self._transactions.commit(sends, offsets, membership):
            return self._start_over()
        for claim, offset in reached.items():
            claim.resume_at = offset
        return self.tally.add(results)

    def _start_over(self) -> None:
        """Later batches go too: committing one would skip the batch that failed."""
        for later in self._in_flight:
            later.outcomes.cancel()
        self._in_flight.clear()
        self._batcher.clear()
        self._inlet.rewind()

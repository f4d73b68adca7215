"""The worker's loop: read, tag, commit. It reads and commits in turn, while other threads tag."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from typing import NamedTuple

from maskwire.errors import UnavailableError
from maskwire.pipeline import Topics
from maskwire.records import Outcome
from maskwire.settings.model import Settings
from maskwire.stream.batcher import Batcher
from maskwire.stream.clients import consumer_client, producer_client, transaction_seconds
from maskwire.stream.delivery import AtLeastOnce
from maskwire.stream.inlet import Fetched, Inlet
from maskwire.stream.metrics import Metrics, Results
from maskwire.stream.offsets import Place, start_offsets, warn_if_output_will_repeat
from maskwire.stream.processor import Processor
from maskwire.stream.topics import written_topics
from maskwire.stream.transaction import Transactions

# Pausing throws the prefetched records away, so it is for long stalls only.
_SECONDS_BEFORE_PAUSE = 5


class Duty(NamedTuple):
    """What a loop reads: the input, verdicts or dead letters. It reads nothing at or past `ends`, if they are given."""

    group: str
    reads: Sequence[str]
    on_commit: Callable[[Results], None]
    tick: float = 0.01
    ends: Mapping[Place, int] | None = None


class _InFlight(NamedTuple):
    batch: list[Fetched]
    outcomes: Future[list[Outcome]]
    submitted: float


class Worker:
    def __init__(
        self,
        settings: Settings,
        duty: Duty,
        processor: Processor,
        topics: Topics,
        stop: threading.Event,
        metrics: Metrics | None = None,
    ) -> None:
        self._duty = duty
        self._processor = processor
        self._stop = stop
        self._metrics = metrics or Metrics()
        own = settings.model_copy(update={"group": duty.group})
        limits = [topics[name].max_bytes for name in written_topics(settings)]
        exactly_once = settings.delivery == "exactly-once"
        producer = producer_client(own, min(limits), max(limits), transactional=exactly_once)
        consumer = consumer_client(own)
        self._outlet = (
            Transactions(producer, stop, transaction_seconds(own)) if exactly_once else AtLeastOnce(producer, consumer)
        )
        if isinstance(self._outlet, Transactions):
            # Before any offset is read, since it aborts what a predecessor of the same instance name left open.
            self._outlet.start()
        starts = {}
        # Figures of batches and rebalances are those of the input alone.
        self._of_input = self._metrics if duty.reads == settings.input else Metrics()
        if duty.reads == settings.input:
            warn_if_output_will_repeat(consumer, settings, topics)
            starts = start_offsets(consumer, settings, topics)
        self._inlet = Inlet(consumer, starts, stop, duty.ends, self._of_input.rebalances.inc)
        self._inlet.subscribe(list(duty.reads))
        self._batcher = Batcher(settings.batch)
        self._in_flight: deque[_InFlight] = deque()
        self._last_read = self._last_report = time.monotonic()

    def run(self) -> None:
        """Until `stop` is set; the batches being tagged then are finished. Raises WorkerError or SetupError."""
        with closing(self._inlet):
            while self._in_flight or not self._stop.is_set():
                self._step()

    def _step(self) -> None:
        if self._in_flight and self._in_flight[0].outcomes.done():
            self._commit(self._in_flight.popleft())
        self._processor.check()
        stopping = self._stop.is_set()
        if (room := self._batcher.room()) and not stopping:
            self._inlet.pause(False)
            self._batcher.add(self._inlet.read(room, self._duty.tick), time.monotonic())
            self._last_read = time.monotonic()
        elif self._in_flight and (stopping or len(self._in_flight) > self._processor.width):
            wait([self._in_flight[0].outcomes], timeout=0.1)
            if time.monotonic() - self._last_read > _SECONDS_BEFORE_PAUSE:
                # Rebalances are served only by reading, and a member that does not read is put out of its group.
                self._inlet.pause(True)
                self._batcher.add(self._inlet.read(1, 0), time.monotonic())
        now = time.monotonic()
        # One batch more than there are pipelines, so that none waits for a commit.
        idle = len(self._in_flight) < self._processor.width
        can_submit = len(self._in_flight) <= self._processor.width and not stopping
        if can_submit and (batch := self._batcher.take(now, tagger_idle=idle)):
            records = [item.record for item in batch if item.record]
            self._in_flight.append(_InFlight(batch, self._processor.submit(records), now))
            if records:
                self._of_input.batch_records.observe(len(records))
                self._of_input.stage_seconds.labels("gather").observe(now - self._batcher.opened)
        if now - self._last_report >= 1:
            self._last_report = now
            self._metrics.set_partitions(self._duty.group, self._inlet.progress())

    def _commit(self, finished: _InFlight) -> None:
        try:
            outcomes = finished.outcomes.result()
        except UnavailableError:
            return self._start_over()
        began = time.monotonic()
        read = [(item.claim, item.record) for item in finished.batch if item.record]
        results = [(record, outcome) for (claim, record), outcome in zip(read, outcomes, strict=True) if claim.live]
        reached = {item.claim: item.next_offset for item in finished.batch if item.claim.live}
        if not reached:
            return None
        sends = ((send, outcome.partition_of(record)) for record, outcome in results for send in outcome.sends)
        offsets = {claim.place: offset for claim, offset in reached.items()}
        membership = self._inlet.membership()
        with self._metrics.committing(self._duty.group):
            committed = membership is not None and self._outlet.commit(sends, offsets, membership)
        if not committed:
            self._metrics.aborts.inc()
            return self._start_over()
        for claim, offset in reached.items():
            claim.resume_at, claim.progressed = offset, time.time()
        if results:
            self._of_input.stage_seconds.labels("process").observe(began - finished.submitted)
            self._of_input.stage_seconds.labels("commit").observe(time.monotonic() - began)
        return self._duty.on_commit(results)

    def _start_over(self) -> None:
        """Later batches go too: committing one would skip the batch that failed."""
        for later in self._in_flight:
            later.outcomes.cancel()
        self._in_flight.clear()
        self._batcher.clear()
        self._inlet.rewind()

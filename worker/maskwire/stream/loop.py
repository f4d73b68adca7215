"""The consumer loop. It reads and commits in turn, while other threads handle its batches."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from confluent_kafka import Consumer

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Outcome, Record
from maskwire.kafka.offsets import GroupOffsets
from maskwire.settings.model import Batching
from maskwire.stream.batcher import Batcher
from maskwire.stream.commit import Commit, Committer
from maskwire.stream.consumer import Fetched, GroupConsumer
from maskwire.stream.handler import Handler, Observer, handle_patiently
from maskwire.support.threads import Stop, in_background

HANDLER_THREAD = "maskwire-handler"
# From the request to stop. What is not committed by then is read again by the next owner.
_SECONDS_TO_FINISH, _SECONDS_TO_LEAVE = 4, 8


class LoopConfig(NamedTuple):
    """What a loop reads, and what it does with it. `threads` batches are handled at once."""

    topics: Sequence[str]
    handler: Handler
    batching: Batching
    observer: Observer = Observer()
    threads: int = 1
    poll_seconds: float = 0.1
    # For how many seconds a record must still wait, and with it the rest of its partition.
    delay: Callable[[Record], float] | None = None


class _InFlight(NamedTuple):
    batch: list[Fetched]
    outcomes: Future[list[Outcome]]
    opened: float
    submitted: float


class Loop:
    """Commits each batch's outcomes with its offsets, in the order of reading.

    `consumers` are two clients with the group's id; `GroupConsumer` says why.
    """

    def __init__(
        self,
        config: LoopConfig,
        consumers: tuple[Consumer, Consumer],
        offsets: GroupOffsets,
        committer: Committer,
        stop: Stop,
    ) -> None:
        self._config = config
        self._consumer = GroupConsumer(consumers, offsets, config.delay, config.observer.rebalanced)
        self._offsets = offsets
        self._committer = committer
        self._stop = stop
        self._handlers = ThreadPoolExecutor(config.threads, HANDLER_THREAD)
        self._batcher = Batcher(config.batching)
        self._in_flight: deque[_InFlight] = deque()
        self._last_report = time.monotonic()

    def run(self) -> None:
        """Blocks until `stop` is set, and finishes the batches in flight. Raises WorkerError or SetupError."""
        self._consumer.subscribe(self._config.topics)
        try:
            while not self._stop.is_set() or (self._in_flight and self._stop.seconds_left(_SECONDS_TO_FINISH)):
                if self._in_flight and self._in_flight[0].outcomes.done():
                    self._commit(self._in_flight.popleft())
                self._read()
                self._submit()
                if time.monotonic() - self._last_report >= 1:
                    self._last_report = time.monotonic()
                    self._config.observer.owns(self._consumer.progress())
        finally:
            self._handlers.shutdown(wait=False, cancel_futures=True)
            wait([in_background(self._consumer.close)], self._stop.seconds_left(_SECONDS_TO_LEAVE))

    def _read(self) -> None:
        room = 0 if self._stop.is_set() else self._batcher.room()
        # Even without room, since a member that does not read is put out of its group.
        self._batcher.add(self._consumer.read(room, self._config.poll_seconds), time.monotonic())
        if not room and self._in_flight and (self._stop.is_set() or len(self._in_flight) > self._config.threads):
            wait([self._in_flight[0].outcomes], timeout=0.1)

    def _submit(self) -> None:
        # One batch more than there are threads, so that none waits for a commit.
        if len(self._in_flight) > self._config.threads or self._stop.is_set():
            return
        now = time.monotonic()
        # A batch that only waits for its commit does not count, or its handler would idle through that commit.
        running = sum(not earlier.outcomes.done() for earlier in self._in_flight)
        if batch := self._batcher.take(now, handler_idle=running < self._config.threads):
            records = [item.record for item in batch if item.record]
            outcomes = self._handlers.submit(handle_patiently, self._config.handler, records, self._stop)
            self._in_flight.append(_InFlight(batch, outcomes, self._batcher.opened, now))

    def _commit(self, finished: _InFlight) -> None:
        try:
            outcomes = finished.outcomes.result()
        except UnavailableError:
            return self._start_over()
        read = [(item.assignment, item.record) for item in finished.batch if item.record]
        results = [(record, outcome) for (owned, record), outcome in zip(read, outcomes, strict=True) if owned.live]
        reached = {item.assignment: item.next_offset for item in finished.batch if item.assignment.live}
        if not reached:
            return None
        sends = [send for _, outcome in results for send in outcome.sends]
        offsets = {assignment.partition: offset for assignment, offset in reached.items()}
        observer, began = self._config.observer, time.monotonic()
        observer.committing(True)
        membership = self._consumer.membership()
        commit = Commit(sends, *self._offsets.to_commit(offsets), membership)
        committed = membership is not None and self._committer.commit(commit)
        observer.committing(False)
        if not committed:
            observer.aborted()
            return self._start_over()
        for assignment, offset in reached.items():
            assignment.committed, assignment.progressed = offset, time.time()
        stages = {"gather": finished.submitted - finished.opened, "process": began - finished.submitted}
        return observer.committed(results, stages | {"commit": time.monotonic() - began})

    def _start_over(self) -> None:
        """Later batches go too: committing one would skip the batch that failed."""
        for later in self._in_flight:
            later.outcomes.cancel()
        self._in_flight.clear()
        self._consumer.rewind()

"""Shares a worker's pipelines among its loops, and watches that none hangs."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import NamedTuple, Protocol

from maskwire.core.errors import WorkerError
from maskwire.core.records import Outcome, Record, Turn
from maskwire.policy.wordings import WordingUpdate
from maskwire.settings.model import Batching
from maskwire.stream.batcher import by_weight

# A batch of this size is allowed `timeout_seconds`, and a larger one more in proportion.
_USUAL_BYTES = 2**17


class AnyPipeline(Protocol):
    """A `Pipeline`, in this process or another."""

    model: str

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None: ...

    def process(self, records: Sequence[Record]) -> list[Outcome]: ...

    def turns(self, records: Sequence[Record]) -> list[Turn | None]: ...


class _Work(NamedTuple):
    batch: Sequence[Record]
    began: float
    seconds_allowed: float


@dataclass
class _Slot:
    pipeline: AnyPipeline
    updates_taken: int = 0
    work: _Work | None = None


class PipelinePool:
    """Threads may share it, and get a pipeline in turn."""

    def __init__(self, pipelines: Sequence[AnyPipeline], batching: Batching, timeout_seconds: float) -> None:
        self.size, self.model = len(pipelines), pipelines[0].model
        self._batching = batching
        self._timeout = timeout_seconds
        self._updates: list[WordingUpdate] = []
        self._slots = [_Slot(pipeline) for pipeline in pipelines]
        self._turn = threading.Lock()
        self._idle: SimpleQueue[_Slot] = SimpleQueue()
        for slot in self._slots:
            self._idle.put(slot)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler` of input records. It runs them on the calling thread, in batches of the usual weight."""
        outcomes = []
        for batch in by_weight(records, self._batching):
            with self._pipeline_for(batch) as pipeline:
                outcomes += pipeline.process(batch)
        return outcomes

    def turns(self, records: Sequence[Record]) -> list[Turn | None]:
        """Does as `Pipeline.turns`."""
        with self._pipeline_for(records) as pipeline:
            return pipeline.turns(records)

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None:
        """Has each pipeline take these in before its next batch."""
        self._updates.extend(updates)

    def busy_for(self) -> float:
        """Gives the seconds that the oldest unfinished batch has been running."""
        return max((time.monotonic() - work.began for slot in self._slots if (work := slot.work)), default=0)

    def overdue(self, share: float = 1) -> _Work | None:
        """Gives a batch that has used more than this share of the time that it is allowed, if one has."""
        running = (work for slot in self._slots if (work := slot.work))
        return next((work for work in running if time.monotonic() - work.began > share * work.seconds_allowed), None)

    def watch(self, stop: threading.Event) -> None:
        """Blocks until `stop` is set, and raises WorkerError if a batch misses its deadline.

        Kafka sees a worker that polls beside a hung tagger as healthy.
        """
        while not stop.wait(0.1):
            if work := self.overdue():
                raise WorkerError(
                    f"the tagger has not finished a batch in {work.seconds_allowed:g} s (tagger.timeout_seconds). "
                    f"It runs from {work.batch[0].source} to {work.batch[-1].source}, and its largest record is "
                    f"{max(work.batch, key=_size).source}"
                )

    @contextmanager
    def _pipeline_for(self, batch: Sequence[Record]) -> Iterator[AnyPipeline]:
        # Without the lock, a thread that has just put a pipeline back could take it again, and starve the releases.
        with self._turn:
            slot = self._idle.get()
        try:
            slot.work = _Work(batch, time.monotonic(), self._timeout * max(1, sum(map(_size, batch)) / _USUAL_BYTES))
            updates = self._updates[slot.updates_taken :]
            slot.pipeline.update_wordings(updates)
            slot.updates_taken += len(updates)
            yield slot.pipeline
        finally:
            slot.work = None
            self._idle.put(slot)


def _size(record: Record) -> int:
    return len(record.value or b"")

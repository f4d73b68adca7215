"""Shares a worker's pipelines among its loops, and watches that none hangs."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Protocol

from maskwire.core.errors import WorkerError
from maskwire.core.records import Outcome, Record
from maskwire.policy.wordings import WordingUpdate
from maskwire.settings.model import Batching
from maskwire.stream.batcher import by_weight


class AnyPipeline(Protocol):
    """A `Pipeline`, in this process or another."""

    model: str

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None: ...

    def process(self, records: Sequence[Record]) -> list[Outcome]: ...


@dataclass
class _Slot:
    pipeline: AnyPipeline
    updates_taken: int = 0
    busy_since: float | None = None


class PipelinePool:
    """Threads may share it, and get a pipeline in turn."""

    def __init__(self, pipelines: Sequence[AnyPipeline], batching: Batching, timeout_seconds: float) -> None:
        self.size = len(pipelines)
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
        return [outcome for batch in by_weight(records, self._batching) for outcome in self._run(batch)]

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None:
        """Has each pipeline take these in before its next batch."""
        self._updates.extend(updates)

    def busy_for(self) -> float:
        """Gives the seconds that the oldest unfinished batch has been running."""
        return max((time.monotonic() - since for slot in self._slots if (since := slot.busy_since)), default=0)

    def watch(self, stop: threading.Event) -> None:
        """Blocks until `stop` is set, and raises WorkerError if a batch misses its deadline.

        Kafka sees a worker that polls beside a hung tagger as healthy.
        """
        while not stop.wait(0.1):
            if self.busy_for() > self._timeout:
                raise WorkerError(
                    f"the tagger has not finished a batch in {self._timeout:g} s (tagger.timeout_seconds)"
                )

    def _run(self, batch: Sequence[Record]) -> list[Outcome]:
        # Without the lock, a thread that has just put a pipeline back could take it again, and starve the releases.
        with self._turn:
            slot = self._idle.get()
        try:
            slot.busy_since, updates = time.monotonic(), self._updates[slot.updates_taken :]
            slot.pipeline.update_wordings(updates)
            slot.updates_taken += len(updates)
            return slot.pipeline.process(batch)
        finally:
            slot.busy_since = None
            self._idle.put(slot)

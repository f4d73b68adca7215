"""Runs each pipeline on a thread of its own, so that tagging overlaps with Kafka I/O."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Protocol, runtime_checkable

from maskwire.errors import UnavailableError, WorkerError
from maskwire.policy.wordings import Lesson
from maskwire.records import Outcome, Record

log = logging.getLogger(__name__)
TAGGER_THREAD = "maskwire-tagger"
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0


class Processes(Protocol):
    """A pipeline, in this process or another."""

    def process(self, records: Sequence[Record]) -> list[Outcome]: ...


@runtime_checkable
class Learns(Protocol):
    def learn(self, lessons: Sequence[Lesson]) -> None: ...


def process_patiently(
    pipeline: Processes, records: Sequence[Record], stop: threading.Event, alive: "Pulse"
) -> list[Outcome]:
    """Waits out an outage of the registry or the brokers. Raises UnavailableError if told to stop meanwhile."""
    wait = _FIRST_WAIT
    while True:
        alive.beat()
        try:
            return pipeline.process(records)
        except UnavailableError as error:
            log.warning("%s; trying again in %.1f s", error, wait)
            alive.rest()
            if stop.wait(wait):
                raise
        wait = min(2 * wait, _LONGEST_WAIT)


class Pulse:
    """Since when a piece of work has been under way."""

    def __init__(self) -> None:
        self._since: float | None = None

    def beat(self) -> None:
        self._since = time.monotonic()

    def rest(self) -> None:
        self._since = None

    def busy_for(self) -> float:
        since = self._since
        return 0.0 if since is None else time.monotonic() - since


class Processor:
    """A thread for each pipeline. Batches may finish out of order; the worker commits them in order."""

    def __init__(
        self, pipelines: Sequence[Processes], timeout: float, stop: threading.Event, waits_on: "Processor | None" = None
    ) -> None:
        self._waits_on = waits_on
        self.width = len(pipelines)
        self._timeout = timeout
        self._stop = stop
        self._lessons: list[Lesson] = []
        self._pulses = [Pulse() for _ in pipelines]
        self._jobs: SimpleQueue[tuple[Sequence[Record], Future[list[Outcome]]] | None] = SimpleQueue()
        # Daemons, so that a tagger that hangs cannot keep the process from exiting.
        self._threads = [
            threading.Thread(target=self._work, args=pair, name=TAGGER_THREAD, daemon=True)
            for pair in zip(pipelines, self._pulses, strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, records: Sequence[Record]) -> Future[list[Outcome]]:
        done: Future[list[Outcome]] = Future()
        self._jobs.put((records, done))
        return done

    def learn(self, lessons: Sequence[Lesson]) -> None:
        """Each pipeline takes these in before its next batch."""
        self._lessons.extend(lessons)

    def busy_for(self) -> float:
        return max(pulse.busy_for() for pulse in self._pulses)

    def check(self) -> None:
        """Kafka sees a worker that polls beside a hung tagger as healthy, so the tagger has its own deadline."""
        if self._waits_on:
            self._waits_on.check()
        if self.busy_for() > self._timeout:
            raise WorkerError(f"the tagger has not finished a batch in {self._timeout:g} s (tagger.timeout_seconds)")

    def close(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        deadline = time.monotonic() + 2
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _work(self, pipeline: Processes, pulse: Pulse) -> None:
        learned = 0
        while job := self._jobs.get():
            records, done = job
            if done.set_running_or_notify_cancel():
                try:
                    if (lessons := self._lessons[learned:]) and isinstance(pipeline, Learns):
                        pipeline.learn(lessons)
                        learned += len(lessons)
                    done.set_result(process_patiently(pipeline, records, self._stop, pulse))
                except BaseException as error:
                    done.set_exception(error)
                pulse.rest()

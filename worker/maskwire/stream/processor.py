"""Runs the pipeline on a thread of its own, so that tagging overlaps with Kafka I/O."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from queue import SimpleQueue

from maskwire.errors import UnavailableError, WorkerError
from maskwire.pipeline import Pipeline
from maskwire.records import Outcome, Record

log = logging.getLogger(__name__)
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0


def process_patiently(
    pipeline: Pipeline, records: Sequence[Record], stop: threading.Event, alive: "Pulse"
) -> list[Outcome]:
    """Waits out an outage of the registry. Raises UnavailableError if told to stop meanwhile."""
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
    """Since when the pipeline has been at its present batch."""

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
    def __init__(self, pipeline: Pipeline, timeout: float, stop: threading.Event) -> None:
        self._pipeline = pipeline
        self._timeout = timeout
        self._stop = stop
        self._pulse = Pulse()
        self._jobs: SimpleQueue[tuple[Sequence[Record], Future[list[Outcome]]] | None] = SimpleQueue()
        # A daemon, so that a tagger that hangs cannot keep the process from exiting.
        self._thread = threading.Thread(target=self._work, name="maskwire-tagger", daemon=True)
        self._thread.start()

    def submit(self, records: Sequence[Record]) -> Future[list[Outcome]]:
        done: Future[list[Outcome]] = Future()
        self._jobs.put((records, done))
        return done

    def check(self) -> None:
        """Kafka sees a worker that polls beside a hung tagger as healthy, so the tagger has its own deadline."""
        if self._pulse.busy_for() > self._timeout:
            raise WorkerError(f"the tagger has not finished a batch in {self._timeout:g} s (tagger.timeout_seconds)")

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(timeout=2)

    def _work(self) -> None:
        while job := self._jobs.get():
            records, done = job
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(process_patiently(self._pipeline, records, self._stop, self._pulse))
                except BaseException as error:
                    done.set_exception(error)
                self._pulse.rest()

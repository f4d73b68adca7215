"""Work beside the main loop, and how it is told to stop."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from maskwire.core.errors import UnavailableError

Result = TypeVar("Result")
_SECONDS_TO_END = 8.5


class Stop(threading.Event):
    """The request to stop. It knows when it was made, so that every wait afterwards can share one deadline."""

    _since = 0.0

    def set(self) -> None:
        self._since = self._since or time.monotonic()
        super().set()

    @contextmanager
    def expected(self) -> Iterator[None]:
        """Ends the block quietly if the request interrupts a wait for a service."""
        try:
            yield
        except UnavailableError:
            if not self.is_set():
                raise

    def seconds_left(self, grace: float) -> float:
        """How much of `grace` seconds after the request is left. Before a request, all of it is."""
        return max(0.0, self._since + grace - time.monotonic()) if self._since else grace


def in_background(job: Callable[[], Result]) -> Future[Result]:
    """Starts the job on a thread of its own. Unlike an executor's, that cannot keep the process from exiting."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def until_stopped(job: Callable[[], Result], stop: Stop, grace: float = 0) -> Result:
    """Gives the result of a job that cannot be interrupted. Raises UnavailableError `grace` seconds after a stop."""
    future = in_background(job)
    while not wait([future], 0.05).done:
        if stop.is_set() and not stop.seconds_left(grace):
            raise UnavailableError("told to stop")
    return future.result()


@contextmanager
def alongside(stop: Stop, *jobs: Callable[[], object]) -> Iterator[None]:
    """Runs each job on a thread while the block runs. When the block or any job ends, `stop` is set.

    Leaving the block waits some seconds for the jobs, and raises the error of one that failed.
    """
    failures: list[BaseException] = []

    def run(job: Callable[[], object]) -> None:
        try:
            with stop.expected():
                job()
        except BaseException as error:
            failures.append(error)
        stop.set()

    futures = [in_background(partial(run, job)) for job in jobs]
    try:
        yield
    finally:
        stop.set()
        wait(futures, stop.seconds_left(_SECONDS_TO_END))
    if failures:
        raise failures[0]


def stop_signals() -> list[signal.Signals]:
    """Under nohup, SIGHUP is meant to be ignored. Windows has none."""
    hangs_up = sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([signal.SIGHUP] if hangs_up else [])]


def stop_on_signal() -> Stop:
    """Gives a `Stop` that SIGTERM, SIGHUP and Ctrl-C set. A second Ctrl-C ends the process at once."""
    stop = Stop()

    def request_stop(number: int, _: object) -> None:
        # On a thread, since this handler may have interrupted code that holds the event's lock.
        threading.Thread(target=stop.set).start()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in stop_signals():
        signal.signal(number, request_stop)
    return stop

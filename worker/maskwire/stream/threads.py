"""Work beside the main loop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from maskwire.errors import UnavailableError

Result = TypeVar("Result")
_SECONDS_TO_END = 6


def in_background(job: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread cannot keep the process from exiting."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextmanager
def alongside(stop: threading.Event, *jobs: Callable[[], None]) -> Iterator[None]:
    """Runs each job until `stop`. If one fails, all stop, and its error is raised here."""
    failures: list[BaseException] = []

    def guarded(job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            if not (stop.is_set() and isinstance(error, UnavailableError)):
                failures.append(error)
                stop.set()

    # Daemons, so that a job that waits for a dead broker cannot keep the process from exiting.
    threads = [threading.Thread(target=guarded, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _SECONDS_TO_END
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
    if failures:
        raise failures[0]


def stop_on_signal() -> threading.Event:
    stop = threading.Event()

    def request_stop(number: int, _: object) -> None:
        # On a thread, since this handler may have interrupted code that holds the event's lock.
        threading.Thread(target=stop.set).start()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, request_stop)
    return stop

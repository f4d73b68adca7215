"""Work beside the main loop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maskwire.errors import UnavailableError

_SECONDS_TO_END = 6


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

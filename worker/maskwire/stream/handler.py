"""What the consumer loop is given to do, and what it tells of its work."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Outcome, Partition, Record, Results

log = logging.getLogger(__name__)
# A handler gives one outcome for each record, in order, and writes nothing itself. It may block. It raises
# UnavailableError to be called again later, and any other error ends the loop.
Handler = Callable[[Sequence[Record]], list[Outcome]]
Result = TypeVar("Result")
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0


class Observer:
    """Is told what the loop does, on the loop's thread. An error that it raises ends the loop."""

    def rebalanced(self) -> None: ...

    def committing(self, busy: bool) -> None: ...

    def aborted(self) -> None: ...

    def committed(self, results: Results, seconds_by_stage: Mapping[str, float]) -> None: ...

    def owns(self, progress: Mapping[Partition, tuple[int, float]]) -> None:
        """Is called about once a second, with each partition's lag and the time of its last commit."""


def patiently(job: Callable[[], Result], stop: threading.Event) -> Result:
    """Waits out an outage of the registry or the brokers. Raises UnavailableError if told to stop meanwhile."""
    wait = _FIRST_WAIT
    while True:
        try:
            return job()
        except UnavailableError as error:
            if not stop.is_set():
                log.warning("%s; trying again in %.1f s", error, wait)
            if stop.wait(wait):
                raise
        wait = min(2 * wait, _LONGEST_WAIT)


def handle_patiently(handler: Handler, records: Sequence[Record], stop: threading.Event) -> list[Outcome]:
    """Does the same for a handler, which is not called without records."""
    return patiently(lambda: handler(records), stop) if records else []

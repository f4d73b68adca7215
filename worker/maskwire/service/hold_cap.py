"""The optional cap on held events. It depends on the clock, so it stands outside the pipeline."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace

from maskwire.core.records import Outcome, Record, Route
from maskwire.stream.handler import Handler


class HoldCap:
    """Wraps a handler, and has it publish unsure events masked once a minute's share is held. Threads may share it."""

    def __init__(self, handler: Handler, per_minute: int | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._handler = handler
        self._per_minute = per_minute
        self._clock = clock
        self._lock = threading.Lock()
        # By source, so that a record which is read again after an abort counts once.
        self._held_at: OrderedDict[str, float] = OrderedDict()

    def handle(self, records: Sequence[Record]) -> list[Outcome]:
        if self._per_minute is None:
            return self._handler(records)
        outcomes = self._handler([replace(record, over_cap=not self._has_room(record)) for record in records])
        # The cap can be reached in the middle of a batch.
        held = (index for index, outcome in enumerate(outcomes) if outcome.route is Route.HELD)
        over = [index for index in held if not self._has_room(records[index], take=True)]
        again = self._handler([replace(records[index], over_cap=True) for index in over])
        for index, outcome in zip(over, again, strict=True):
            outcomes[index] = outcome
        return outcomes

    def _has_room(self, record: Record, take: bool = False) -> bool:
        with self._lock:
            while self._held_at and next(iter(self._held_at.values())) <= self._clock() - 60:
                self._held_at.popitem(last=False)
            has_room = record.source in self._held_at or len(self._held_at) < (self._per_minute or 0)
            if has_room and take:
                self._held_at.setdefault(record.source, self._clock())
            return has_room

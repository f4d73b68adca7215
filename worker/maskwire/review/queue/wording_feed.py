"""Brings approvals and withdrawals of wordings to a worker."""

import logging
import threading
from collections.abc import Callable, Sequence

from maskwire.core.records import Partition, Record
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.wordings import read_wording_update
from maskwire.policy.wordings import WordingUpdate

log = logging.getLogger(__name__)


class WordingFeed:
    """Hands every update in the wording topic to `on_updates`, in order."""

    def __init__(self, reader: Reader, on_updates: Callable[[Sequence[WordingUpdate]], None]) -> None:
        self.in_force: set[str] = set()
        self._reader = reader
        self._on_updates = on_updates

    def catch_up(self, partitions: Sequence[Partition]) -> None:
        """Blocks until every update so far has been handed on. Raises as a `Reader` does."""
        ranges = {partition: self._reader.bounds(partition) for partition in partitions}
        for records in self._reader.read(ranges):
            self._hand_on(records)
        self._reader.follow({partition: offsets.stop for partition, offsets in ranges.items()})

    def follow(self, stop: threading.Event) -> None:
        """Goes on from where `catch_up` ended, until `stop` is set."""
        while not stop.is_set():
            if records := [item.record for item in self._reader.poll(1000, 0.25) if item.record]:
                self._hand_on(records)

    def _hand_on(self, records: list[Record]) -> None:
        updates = [read_wording_update(record) for record in records]
        self._on_updates(updates)
        for wording_id, wording in updates:
            (self.in_force.add if wording else self.in_force.discard)(wording_id)
        log.info("approved wordings in force: %d", len(self.in_force))

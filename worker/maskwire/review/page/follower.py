"""Keeps the page up with the review, verdict and wording topics, and with who is reviewing. It joins no group."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Record
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import PRESENCE
from maskwire.pipeline.formats.items import read_item
from maskwire.pipeline.formats.verdicts import CLOCK_SKEW_MS, now_ms, read_verdict
from maskwire.pipeline.formats.wordings import read_wording_update
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.presence import PRESENT_MS, Presence
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
AUDIT_WINDOW_MS = 7 * 86_400_000
# How long a reviewer who still has an item open can be told what became of it.
_VERDICT_WINDOW_MS = 3_600_000
_SECONDS_BETWEEN_SURVEYS = 10
_SECONDS_TO_READ_BACK = 30


class Follower:
    """`floors` are the offsets of the expiry group: no item before them waits."""

    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        readers: tuple[Reader, Reader],
        backlog: Backlog,
        presence: Presence,
        stop: threading.Event,
    ) -> None:
        self.floors: dict[int, int] = {}
        self._review, self._verdicts, self._wordings = settings.review or "", settings.verdicts, settings.wordings
        self._expiry = settings.expiry_group
        self._cluster = cluster
        self._reader, self._surveyor = readers
        self._backlog = backlog
        self._presence, self._announcements = presence, Partition(settings.state, PRESENCE)
        self._stop = stop
        self._moved = threading.Condition()
        self._reached: dict[Partition, int] = {}
        self._new: dict[Partition, int] = {}
        self._survey()
        self._ends_at_start = {partition: self._surveyor.bounds(partition).stop for partition in self._reached}

    @property
    def loading(self) -> bool:
        return not self._has_reached(self._ends_at_start)

    def wait_for(self, ends: Mapping[Partition, int]) -> None:
        with self._moved:
            self._moved.wait_for(lambda: self._has_reached(ends) or self._stop.is_set(), _SECONDS_TO_READ_BACK)
        if not self._has_reached(ends):
            raise UnavailableError("it was written, but has not been read back yet")

    def follow(self) -> None:
        while not self._stop.is_set():
            with self._moved:
                new, self._new = self._new, {}
            if new:
                self._reader.follow(new)
            self._read()
        with self._moved:
            self._moved.notify_all()

    def keep_surveying(self) -> None:
        while not self._stop.wait(_SECONDS_BETWEEN_SURVEYS):
            try:
                self._survey()
            except UnavailableError as error:
                log.warning("%s", error)

    def _read(self) -> None:
        records: dict[str, list[Record]] = defaultdict(list)
        reached: dict[Partition, int] = {}
        for polled in self._reader.poll(500, 0.02):
            reached[polled.partition] = polled.next_offset
            if polled.record:
                records[polled.partition.topic].append(polled.record)
        if not reached:
            return
        self._presence.take_in(records[self._announcements.topic])
        self._backlog.update_wordings(map(read_wording_update, records[self._wordings]))
        self._backlog.index.decide([verdict for r in records[self._verdicts] if (verdict := read_verdict(r))])
        unexpired = [record for record in records[self._review] if record.offset >= self.floors[record.partition]]
        self._backlog.add(item for record in unexpired if (item := read_item(record)))
        with self._moved:
            self._reached |= reached
            self._moved.notify_all()

    def _survey(self) -> None:
        """Finds added partitions, and what has expired."""
        items = self._surveyor.partitions(self._review)
        expired = {
            partition: found.offset for partition, found in self._cluster.group_offsets(self._expiry, items).items()
        }
        self.floors = {
            partition.number: max(expired.get(partition, 0), self._surveyor.bounds(partition).start)
            for partition in items
        }
        starts = {partition: self.floors[partition.number] for partition in items}
        starts |= {p: 0 for p in self._surveyor.partitions(self._wordings) if p not in self._reached}
        starts |= {
            p: self._first_verdict(p) for p in self._surveyor.partitions(self._verdicts) if p not in self._reached
        }
        if self._announcements not in self._reached:
            starts[self._announcements] = self._surveyor.offset_since(self._announcements, now_ms() - PRESENT_MS)
        with self._moved:
            new = {partition: offset for partition, offset in starts.items() if partition not in self._reached}
            self._new |= new
            self._reached |= new
        self._backlog.index.forget(self.floors, now_ms() - _VERDICT_WINDOW_MS, now_ms() - AUDIT_WINDOW_MS)

    def _first_verdict(self, partition: Partition) -> int:
        """Far enough back for the oldest item that may wait, and for the audit's figure."""
        since = now_ms() - AUDIT_WINDOW_MS
        if partition.number in self.floors:
            # The floor itself can be a transaction's marker, or an aborted record.
            wanted = [(self._review, partition.number, self.floors[partition.number] + step) for step in range(3)]
            oldest = [record.timestamp for record in self._surveyor.look_up(wanted).values()]
            since = min(since, *oldest) if oldest else 0
        return self._surveyor.offset_at(partition, since - 2 * CLOCK_SKEW_MS) or 0

    def _has_reached(self, ends: Mapping[Partition, int]) -> bool:
        return all(self._reached.get(partition, -1) >= end for partition, end in ends.items())

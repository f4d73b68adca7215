"""Keeps the page's backlog up with the review, verdict and wording topics. It joins no group."""

import logging
import threading
from collections.abc import Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from maskwire.errors import SetupError, UnavailableError
from maskwire.records import Record
from maskwire.review.approvals import read_lesson
from maskwire.review.backlog import Backlog
from maskwire.review.expiry import expiry_group
from maskwire.review.items import read_item
from maskwire.review.verdicts import CLOCK_SKEW_MS, now_ms, read_verdict
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, is_refusal, to_record
from maskwire.stream.offsets import Place, committed_offsets
from maskwire.stream.reader import edges, failure_to_read, look_up, offset_at

log = logging.getLogger(__name__)
AUDIT_WINDOW_MS = 7 * 86_400_000
_SECONDS_BETWEEN_SURVEYS = 10
_SECONDS_TO_READ_BACK = 30


class Follower:
    """`surveyor` must have the expiry group's id. `floors` are that group's offsets: no item before them waits."""

    def __init__(
        self, settings: Settings, consumer: Consumer, surveyor: Consumer, backlog: Backlog, stop: threading.Event
    ) -> None:
        self.floors: dict[int, int] = {}
        self._review, self._verdicts, self._wordings = settings.review or "", settings.verdicts, settings.wordings
        self._expiry = expiry_group(settings)
        self._consumer = consumer
        self._surveyor = surveyor
        self._backlog = backlog
        self._stop = stop
        self._moved = threading.Condition()
        self._reached: dict[Place, int] = {}
        self._new: dict[Place, int] = {}
        self._survey()
        self._ends_at_start = {place: edges(surveyor, place)[1] for place in self._reached}

    @property
    def loading(self) -> bool:
        return not self._has_reached(self._ends_at_start)

    def wait_for(self, ends: Mapping[Place, int]) -> None:
        with self._moved:
            self._moved.wait_for(lambda: self._has_reached(ends) or self._stop.is_set(), _SECONDS_TO_READ_BACK)
        if not self._has_reached(ends):
            raise UnavailableError("it was written, but has not been read back yet")

    def follow(self) -> None:
        while not self._stop.is_set():
            with self._moved:
                new, self._new = self._new, {}
            if new:
                self._consumer.incremental_assign([TopicPartition(*place, offset) for place, offset in new.items()])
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
        records: dict[str, list[Record]] = {self._review: [], self._verdicts: [], self._wordings: []}
        reached: dict[Place, int] = {}
        for message in self._consumer.consume(500, 0.02):
            place, error = (message.topic() or "", message.partition() or 0), message.error()
            if error is None or error.code() == KafkaError._PARTITION_EOF:
                reached[place] = (message.offset() or 0) + (error is None)
                records[place[0]] += [to_record(message)] if error is None else []
            elif is_refusal(error):
                raise SetupError(f"cannot read {place[0]}: {error.str()}")
            else:
                log.warning("Kafka: %s", error.str())
        if not reached:
            return
        self._backlog.learn(map(read_lesson, records[self._wordings]))
        self._backlog.index.decide([verdict for r in records[self._verdicts] if (verdict := read_verdict(r))])
        unexpired = [record for record in records[self._review] if record.offset >= self.floors[record.partition]]
        self._backlog.add(item for record in unexpired if (item := read_item(record)))
        with self._moved:
            self._reached |= reached
            self._moved.notify_all()

    def _survey(self) -> None:
        """Finds added partitions, and what has expired."""
        items = self._places(self._review)
        try:
            expired = committed_offsets(self._surveyor, items, TIMEOUT)
        except KafkaException as error:
            raise failure_to_read(
                f"the offsets of the group {self._expiry} (it needs Describe)", error.args[0]
            ) from None
        self.floors = {place[1]: max(expired.get(place, 0), edges(self._surveyor, place)[0]) for place in items}
        starts = {place: self.floors[place[1]] for place in items}
        starts |= {p: 0 for p in self._places(self._wordings) if p not in self._reached}
        starts |= {p: self._first_verdict(p) for p in self._places(self._verdicts) if p not in self._reached}
        with self._moved:
            new = {place: offset for place, offset in starts.items() if place not in self._reached}
            self._new |= new
            self._reached |= new
        self._backlog.index.forget(self.floors, now_ms() - AUDIT_WINDOW_MS)

    def _first_verdict(self, place: Place) -> int:
        """Far enough back for the oldest item that may wait, and for the audit's figure."""
        since = now_ms() - AUDIT_WINDOW_MS
        if place[1] in self.floors:
            # The floor itself can be a transaction's marker, or an aborted record.
            spots = [(self._review, place[1], self.floors[place[1]] + step) for step in range(3)]
            oldest = [record.timestamp for record in look_up(self._surveyor, spots, self._stop).values()]
            since = min(since, *oldest) if oldest else 0
        return offset_at(self._surveyor, place, since - 2 * CLOCK_SKEW_MS)

    def _places(self, topic: str) -> list[Place]:
        try:
            found = self._surveyor.list_topics(topic, TIMEOUT).topics[topic]
        except KafkaException as error:
            raise failure_to_read(topic, error.args[0]) from None
        if found.error:
            raise failure_to_read(topic, found.error)
        return [(topic, partition) for partition in found.partitions]

    def _has_reached(self, ends: Mapping[Place, int]) -> bool:
        return all(self._reached.get(place, -1) >= end for place, end in ends.items())

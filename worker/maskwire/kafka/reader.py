"""Reads topics without joining a group, so that no worker is disturbed and nothing is committed."""

import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping

from confluent_kafka import Consumer, KafkaException, TopicPartition

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Record
from maskwire.kafka.clients import TIMEOUT
from maskwire.kafka.errors import Cause, cause_of, failing_as, failure
from maskwire.kafka.polling import Polled, poll

_SECONDS_OF_SILENCE = 60
_SECONDS_BEFORE_A_SECOND_LOOK = 3
_GAP_WORTH_A_SEEK = 2000
# A record's topic, partition and offset.
Coordinates = tuple[str, int, int]


class Reader:
    """Serves one thread at a time.

    Its methods block. They raise UnavailableError if Kafka does not answer or `stop` is set, and SetupError if it
    refuses.
    """

    def __init__(self, consumer: Consumer, stop: threading.Event | None = None) -> None:
        self._consumer = consumer
        self._stop = stop or threading.Event()

    def close(self) -> None:
        self._consumer.close()

    def partitions(self, topic: str) -> list[Partition]:
        """Gives the partitions that the topic has now."""
        with failing_as(f"cannot read {topic}"):
            found = self._consumer.list_topics(topic, TIMEOUT).topics[topic]
            if found.error:
                raise KafkaException(found.error)
        return [Partition(topic, number) for number in found.partitions]

    def bounds(self, partition: Partition) -> range:
        """Gives the offsets from the first that the partition still has to its last committed record."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            try:
                found = self._consumer.get_watermark_offsets(TopicPartition(*partition), timeout=TIMEOUT)
            except KafkaException as error:
                # A new topic, or one whose broker died, is without a leader for a moment.
                if cause_of(error.args[0]) is Cause.REFUSED or time.monotonic() > deadline or self._stop.wait(0.1):
                    raise failure(error.args[0], f"cannot read the offsets of {partition.topic}") from None
                continue
            if found is None:
                raise UnavailableError(f"cannot read the offsets of {partition.topic}: the broker does not answer")
            return range(*found)

    def offset_at(self, partition: Partition, moment: int) -> int | None:
        """Gives the offset of the first record that is as new as `moment`, in epoch milliseconds, if one is."""
        with failing_as(f"cannot read {partition.topic}"):
            [found] = self._consumer.offsets_for_times([TopicPartition(*partition, max(moment, 0))], TIMEOUT)
            if found.error:
                raise KafkaException(found.error)
        return found.offset if found.offset >= 0 else None

    def offset_since(self, partition: Partition, moment: int) -> int:
        """Does the same, but gives the partition's end if no record is that new."""
        # Taken first, so that a record which arrives meanwhile is not passed over.
        end = self.bounds(partition).stop
        found = self.offset_at(partition, moment)
        return end if found is None else found

    def follow(self, starts: Mapping[Partition, int]) -> None:
        """Adds partitions to those that `poll` reads, each from its offset."""
        self._consumer.incremental_assign([TopicPartition(*partition, offset) for partition, offset in starts.items()])

    def poll(self, count: int, timeout: float) -> list[Polled]:
        return poll(self._consumer, count, timeout)

    def read(self, ranges: Mapping[Partition, range], count: int = 1000) -> Iterator[list[Record]]:
        """Gives the records in these ranges, in batches of up to `count`. It raises rather than end early."""
        unfinished = {partition: offsets for partition, offsets in ranges.items() if offsets}
        self._assign({partition: offsets.start for partition, offsets in unfinished.items()})
        heard = time.monotonic()
        while unfinished:
            self._give_up_after(heard + _SECONDS_OF_SILENCE)
            polled, records = self.poll(count, 0.1), []
            for item in polled:
                if not (offsets := unfinished.get(item.partition)):
                    continue
                if item.record and item.offset in offsets:
                    records.append(item.record)
                # Not at just any end: a new leader can briefly show less than the old one did.
                if item.next_offset >= offsets.stop:
                    del unfinished[item.partition]
                    self._consumer.incremental_unassign([TopicPartition(*item.partition)])
            if records:
                yield records
            if polled:
                heard = time.monotonic()

    def look_up(self, wanted: Iterable[Coordinates]) -> dict[Coordinates, Record]:
        """Gives the records at these offsets, as far as they exist."""
        offsets: dict[Partition, deque[int]] = {}
        for topic, number, offset in sorted(set(wanted)):
            offsets.setdefault(Partition(topic, number), deque()).append(offset)
        found: dict[Coordinates, Record] = {}
        while offsets := {partition: left for partition, left in offsets.items() if left}:
            try:
                self._read_neighbours(offsets, found)
            finally:
                self._consumer.unassign()
        return found

    def look_twice(self, wanted: Collection[Coordinates]) -> dict[Coordinates, Record]:
        """Does the same for a caller that gives up on what is missing: a new leader can briefly show too little."""
        found = self.look_up(self._in_known_partitions(wanted))
        if missing := set(wanted) - found.keys():
            self._stop.wait(_SECONDS_BEFORE_A_SECOND_LOOK)
            found |= self.look_up(self._in_known_partitions(missing))
        return found

    def _in_known_partitions(self, wanted: Collection[Coordinates]) -> list[Coordinates]:
        """A topic that was made again may have fewer, and no answer would come from the others."""
        known = {partition for topic in {topic for topic, _, _ in wanted} for partition in self.partitions(topic)}
        return [coordinates for coordinates in wanted if coordinates[:2] in known]

    def _read_neighbours(self, wanted: Mapping[Partition, deque[int]], found: dict[Coordinates, Record]) -> None:
        """Reads each partition from its first wanted offset until the next is far off."""
        self._assign({partition: offsets[0] for partition, offsets in wanted.items()})
        reading, heard = set(wanted), time.monotonic()
        while reading:
            self._give_up_after(heard + TIMEOUT)
            for partition, offset, record, _ in self.poll(100, 0.005):
                if partition not in reading:
                    continue
                heard, offsets, passed = time.monotonic(), wanted[partition], False
                while offsets and (record is None or offsets[0] <= offset):
                    passed = True
                    if offsets.popleft() == offset and record:
                        found[*partition, offset] = record
                if not offsets or (passed and offsets[0] - offset > _GAP_WORTH_A_SEEK):
                    reading.remove(partition)

    def _assign(self, starts: Mapping[Partition, int]) -> None:
        self._consumer.assign([TopicPartition(*partition, offset) for partition, offset in starts.items()])

    def _give_up_after(self, deadline: float) -> None:
        if self._stop.is_set():
            raise UnavailableError("told to stop before everything was read")
        if time.monotonic() > deadline:
            raise UnavailableError("Kafka does not answer")

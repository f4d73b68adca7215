"""Reads ranges of a topic without joining a group, so that no worker is disturbed and nothing is committed."""

import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from maskwire.errors import SetupError, UnavailableError, WorkerError
from maskwire.pipeline import Topics
from maskwire.records import Record
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, is_refusal, to_record
from maskwire.stream.offsets import Place, bounds, committed_offsets, places, start_offsets

_SECONDS_OF_SILENCE = 60
_SECONDS_BEFORE_A_SECOND_LOOK = 3
_GAP_WORTH_A_SEEK = 2000
Spot = tuple[str, int, int]


def unread_ranges(consumer: Consumer, settings: Settings, topics: Topics) -> dict[Place, range]:
    """What the group would read if it ran now."""
    inputs = places(topics[name] for name in settings.input)
    try:
        starts = start_offsets(consumer, settings, topics) | committed_offsets(consumer, inputs, 3 * TIMEOUT)
    except KafkaException as error:
        raise WorkerError(f"cannot read the offsets of the group {settings.group}: {error.args[0].str()}") from None
    held = {place: bounds(consumer, place) for place in inputs}
    return {place: range(starts.get(place, low), high) for place, (low, high) in held.items()}


def read_ranges(
    consumer: Consumer, ranges: Mapping[Place, range], count: int, stop: threading.Event
) -> Iterator[list[Record]]:
    """Batches of up to `count` records. Raises UnavailableError rather than end early."""
    unfinished = {place: offsets for place, offsets in ranges.items() if offsets}
    consumer.assign([TopicPartition(*place, offsets.start) for place, offsets in unfinished.items()])
    heard = time.monotonic()
    while unfinished and not stop.is_set():
        records = []
        for message in consumer.consume(count, 0.1):
            heard = time.monotonic()
            place = message.topic() or "", message.partition() or 0
            error = message.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                raise failure_to_read(place[0], error)
            if place not in unfinished:
                continue
            offset = message.offset() or 0
            if error is None and offset in unfinished[place]:
                records.append(to_record(message))
            # Not at just any end: a new leader can briefly show less than the old one did.
            if offset + (error is None) >= unfinished[place].stop:
                del unfinished[place]
                consumer.incremental_unassign([TopicPartition(*place)])
        if records:
            yield records
            heard = time.monotonic()
        elif time.monotonic() - heard > _SECONDS_OF_SILENCE:
            raise UnavailableError(f"Kafka has sent nothing for {_SECONDS_OF_SILENCE} s")
    consumer.unassign()
    if unfinished:
        raise UnavailableError("told to stop before everything was read")


def look_up(consumer: Consumer, spots: Iterable[Spot], stop: threading.Event) -> dict[Spot, Record]:
    """The records at these offsets, as far as they exist. Raises UnavailableError."""
    wanted: dict[Place, deque[int]] = {}
    for topic, partition, offset in sorted(set(spots)):
        wanted.setdefault((topic, partition), deque()).append(offset)
    found: dict[Spot, Record] = {}
    while wanted:
        _read_neighbours(consumer, wanted, found, stop)
        wanted = {place: offsets for place, offsets in wanted.items() if offsets}
    return found


def look_twice(consumer: Consumer, spots: Collection[Spot], stop: threading.Event) -> dict[Spot, Record]:
    """For a caller that gives up on what is missing: a new leader can briefly show less than the old one did."""
    found = look_up(consumer, spots, stop)
    if missing := set(spots) - found.keys():
        if stop.wait(_SECONDS_BEFORE_A_SECOND_LOOK):
            raise UnavailableError("told to stop")
        found |= look_up(consumer, missing, stop)
    return found


def _read_neighbours(
    consumer: Consumer, wanted: Mapping[Place, deque[int]], found: dict[Spot, Record], stop: threading.Event
) -> None:
    """Reads each partition from its first wanted offset until the next is far off."""
    consumer.assign([TopicPartition(*place, offsets[0]) for place, offsets in wanted.items()])
    reading = set(wanted)
    deadline = time.monotonic() + TIMEOUT
    try:
        while reading:
            if stop.is_set() or time.monotonic() > deadline:
                raise UnavailableError("Kafka does not answer")
            for message in consumer.consume(100, 0.005):
                place, offset = (message.topic() or "", message.partition() or 0), message.offset() or 0
                if (error := message.error()) is not None and error.code() != KafkaError._PARTITION_EOF:
                    raise failure_to_read(place[0], error)
                if place not in reading:
                    continue
                deadline, offsets, passed = time.monotonic() + TIMEOUT, wanted[place], False
                while offsets and (error is not None or offsets[0] <= offset):
                    passed = True
                    if offsets.popleft() == offset and error is None:
                        found[*place, offset] = to_record(message)
                if not offsets or (passed and offsets[0] - offset > _GAP_WORTH_A_SEEK):
                    reading.remove(place)
    finally:
        consumer.unassign()


def offset_at(consumer: Consumer, place: Place, moment: int) -> int:
    """An offset before which no record is as new as `moment`, in epoch milliseconds. Raises UnavailableError."""
    try:
        [found] = consumer.offsets_for_times([TopicPartition(*place, max(moment, 0))], TIMEOUT)
    except KafkaException as error:
        raise failure_to_read(place[0], error.args[0]) from None
    if found.error:
        raise failure_to_read(place[0], found.error)
    # Not the end: a record may come meanwhile, and the embedded cluster gives this answer to every such question.
    return max(found.offset, 0)


def edges(consumer: Consumer, place: Place) -> tuple[int, int]:
    """As `bounds`, for a caller that outlasts an outage."""
    try:
        return bounds(consumer, place)
    except SetupError as error:
        raise UnavailableError(str(error)) from None


def failure_to_read(topic: str, error: KafkaError) -> SetupError | UnavailableError:
    return (SetupError if is_refusal(error) else UnavailableError)(
        f"cannot read {topic or 'from Kafka'}: {error.str()}"
    )

"""Reads ranges of a topic without joining a group, so that no worker is disturbed and nothing is committed."""

import threading
import time
from collections.abc import Iterator, Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from maskwire.errors import WorkerError
from maskwire.pipeline import Topics
from maskwire.records import Record
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, to_record
from maskwire.stream.offsets import Place, bounds, committed_offsets, places, start_offsets

_SECONDS_OF_SILENCE = 60


def unread_ranges(consumer: Consumer, settings: Settings, topics: Topics) -> dict[Place, range]:
    """What the group would read if it ran now."""
    inputs = places(topics[name] for name in settings.input)
    try:
        starts = start_offsets(consumer, settings, topics) | committed_offsets(consumer, inputs, 3 * TIMEOUT)
    except KafkaException as error:
        raise WorkerError(f"cannot read the offsets of the group {settings.group}: {error.args[0].str()}") from None
    edges = {place: bounds(consumer, place) for place in inputs}
    return {place: range(starts.get(place, low), high) for place, (low, high) in edges.items()}


def read_ranges(
    consumer: Consumer, ranges: Mapping[Place, range], count: int, stop: threading.Event
) -> Iterator[list[Record]]:
    """Batches of up to `count` records."""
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
                raise WorkerError(f"cannot read {place[0]} partition {place[1]}: {error.str()}")
            if place not in unfinished:
                continue
            if error is None and message.offset() in unfinished[place]:
                records.append(to_record(message))
            else:
                del unfinished[place]
                consumer.pause([TopicPartition(*place)])
        if records:
            yield records
            heard = time.monotonic()
        elif time.monotonic() - heard > _SECONDS_OF_SILENCE:
            raise WorkerError(f"Kafka has sent nothing for {_SECONDS_OF_SILENCE} s")

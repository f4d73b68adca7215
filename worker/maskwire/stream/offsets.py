"""Where reading starts."""

import logging
import time
from collections.abc import Iterable
from datetime import datetime

from confluent_kafka import Consumer, KafkaException, TopicPartition

from maskwire.errors import SetupError
from maskwire.pipeline import Topics
from maskwire.records import Topic
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, is_refusal

log = logging.getLogger(__name__)
Place = tuple[str, int]


def places(topics: Iterable[Topic]) -> list[Place]:
    return [(topic.name, partition) for topic in topics for partition in range(topic.partitions)]


def bounds(consumer: Consumer, place: Place) -> tuple[int, int]:
    """The first offset that the partition still has, and the one after its last committed record."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            found = consumer.get_watermark_offsets(TopicPartition(*place), timeout=TIMEOUT)
            break
        except KafkaException as error:
            if is_refusal(error.args[0]) or time.monotonic() > deadline:
                raise SetupError(f"cannot read the offsets of {place[0]}: {error.args[0].str()}") from None
            time.sleep(0.1)  # A new topic, or one whose broker died, is without a leader for a moment.
    if found is None:
        raise SetupError(f"cannot read the offsets of {place[0]}: the broker does not answer")
    return found


def start_offsets(consumer: Consumer, settings: Settings, topics: Topics) -> dict[Place, int]:
    """For the topics that the group is new to. A partition that is not listed starts at its beginning.

    They are fixed now, so that `latest` does not move while the group forms.
    """
    if settings.start == "earliest":
        return {}
    # In a group that has read a topic before, a partition without an offset was added since.
    new_topics = [topics[name] for name in settings.input if _is_new_to(consumer, topics[name])]
    offsets = {place: bounds(consumer, place)[1] for place in places(new_topics)}
    if offsets and isinstance(settings.start, datetime):
        moment = int(settings.start.timestamp() * 1000)
        found = consumer.offsets_for_times([TopicPartition(*place, max(moment, 0)) for place in offsets], TIMEOUT)
        offsets |= {
            (partition.topic, partition.partition): partition.offset for partition in found if partition.offset >= 0
        }
    return offsets


def committed_offsets(consumer: Consumer, wanted: Iterable[Place], timeout: float) -> dict[Place, int]:
    """Waits for transactions that hold one of these offsets. Raises KafkaException if that takes too long."""
    found = consumer.committed([TopicPartition(*place) for place in wanted], timeout)
    for partition in found:
        if partition.error:
            raise KafkaException(partition.error)
    return {(partition.topic, partition.partition): partition.offset for partition in found if partition.offset >= 0}


def _is_new_to(consumer: Consumer, topic: Topic) -> bool:
    """Waits out an open transaction that holds the group's offsets, and a coordinator that is starting."""
    try:
        return not committed_offsets(consumer, places([topic]), 6 * TIMEOUT)
    except KafkaException as error:
        raise SetupError(f"cannot read the group's offsets: {error.args[0].str()}") from None


def warn_if_output_will_repeat(consumer: Consumer, settings: Settings, topics: Topics) -> None:
    if settings.start != "earliest":
        return
    for name in settings.input:
        try:
            if committed_offsets(consumer, places([topics[name]]), TIMEOUT / 5):
                continue
        except KafkaException:
            continue  # An open transaction holds them, so the group is not new. A warning is not worth waiting for.
        output = topics[settings.output_for(name)]
        if any(low < high for low, high in (bounds(consumer, place) for place in places([output]))):
            log.warning(
                "the group %s is new to %s and starts at its earliest offset, but %s is not empty: "
                "events that another group has published will be there twice. See --start",
                *(settings.group, name, output.name),
            )

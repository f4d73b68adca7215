"""The one place that takes messages from a consumer."""

import logging
from typing import Any, NamedTuple

from confluent_kafka import Consumer, Message

from maskwire.core.records import Partition, Record
from maskwire.kafka.errors import Cause, cause_of, failing_as, failure

log = logging.getLogger(__name__)


class Polled(NamedTuple):
    """A record, or without one the end of its partition. If `lost`, the offset that was asked for is gone."""

    partition: Partition
    offset: int
    record: Record | None
    lost: bool = False

    @property
    def next_offset(self) -> int:
        return self.offset + (self.record is not None)


def poll(consumer: Consumer, count: int, timeout: float) -> list[Polled]:
    """Waits `timeout` seconds, or until `count` messages have come.

    Raises SetupError for a refusal and WorkerError if the consumer cannot go on. Errors that pass are logged.
    """
    with failing_as("cannot read from Kafka"):
        messages: list[Any] = consumer.consume(count, timeout)
    polled = []
    for message in messages:
        partition, error = Partition(message.topic(), message.partition()), message.error()
        if error is None:
            polled.append(Polled(partition, message.offset(), _to_record(partition, message.offset(), message)))
        elif cause_of(error) in (Cause.END_OF_PARTITION, Cause.OFFSET_LOST):
            polled.append(Polled(partition, message.offset(), None, cause_of(error) is Cause.OFFSET_LOST))
        elif cause_of(error) in (Cause.REFUSED, Cause.FATAL):
            raise failure(error, f"cannot read {partition.topic or 'from Kafka'}")
        else:
            log.warning("Kafka: %s", error.str())
    return polled


def _to_record(partition: Partition, offset: int, message: Message) -> Record:
    try:
        headers: Any = message.headers() or ()
    except (UnicodeDecodeError, SystemError):
        headers = ()  # A header's name is not UTF-8, and the client then gives none of them.
    return Record(*partition, offset, message.timestamp()[1], message.key(), message.value(), headers)

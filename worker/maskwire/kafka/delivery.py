"""Writing records."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Send
from maskwire.kafka.errors import failure


def produce(producer: Producer, send: Send, on_delivery: Callable[[Any, Message], None] | None = None) -> None:
    """Hands one record to the producer, and waits while its queue is full. Raises KafkaException."""
    options: dict[str, Any] = {"partition": send.partition, "timestamp": send.timestamp, "headers": [*send.headers]}
    while True:
        try:
            return producer.produce(send.topic.name, send.value, send.key, on_delivery=on_delivery, **options)
        except BufferError:
            producer.poll(0.1)


def deliver(producer: Producer, sends: Iterable[Send], stop: threading.Event) -> dict[Partition, int]:
    """Writes the records without a transaction, waits for the brokers, and gives the offsets after the last ones.

    Raises the `failure` of the first error. After an UnavailableError, any of the records may have been written.
    """
    ends: dict[Partition, int] = {}
    errors: list[KafkaError] = []

    def delivered(error: KafkaError | None, message: Message) -> None:
        if error is not None:
            errors.append(error)
        else:
            ends[Partition(message.topic() or "", message.partition() or 0)] = (message.offset() or 0) + 1

    try:
        for send in sends:
            if stop.is_set():
                raise UnavailableError("told to stop before everything was written")
            produce(producer, send, delivered)
    except KafkaException as error:
        errors.append(error.args[0])
    while producer.flush(2):
        if stop.is_set():
            producer.purge()
    if errors:
        raise failure(errors[0], "cannot write to Kafka")
    return ends

"""Writing without transactions: for verdicts and wordings, and for the at-least-once mode."""

import logging
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from maskwire.errors import SetupError, UnavailableError, WorkerError
from maskwire.records import Send
from maskwire.stream.clients import is_refusal
from maskwire.stream.offsets import Place

log = logging.getLogger(__name__)
_PASSING = (
    KafkaError._MSG_TIMED_OUT,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._PURGE_QUEUE,
    KafkaError._PURGE_INFLIGHT,
)


def deliver(producer: Producer, sends: Iterable[tuple[Send, int, int]], stop: threading.Event) -> dict[Place, int]:
    """Writes each record to its partition with its timestamp (0 is now), and gives the offsets after the last ones.

    After an UnavailableError, any of them may have been written.
    """
    ends: dict[Place, int] = {}
    failures: list[KafkaError] = []

    def delivered(error: KafkaError | None, message: Message) -> None:
        if error is not None:
            failures.append(error)
        else:
            ends[message.topic() or "", message.partition() or 0] = (message.offset() or 0) + 1

    for send, partition, timestamp in sends:
        options: dict[str, Any] = {"partition": partition, "timestamp": timestamp, "headers": send.headers}
        while not failures and not stop.is_set():
            try:
                producer.produce(send.topic.name, send.value, send.key, on_delivery=delivered, **options)
                break
            except BufferError:
                producer.poll(0.1)
            except KafkaException as error:
                failures.append(error.args[0])
        else:
            failures.append(KafkaError(KafkaError._PURGE_QUEUE, "told to stop"))
            break
    while producer.flush(2):
        if stop.is_set():
            producer.purge()
    if not failures:
        return ends
    problem = f"cannot write to Kafka: {failures[0].str()}"
    if is_refusal(failures[0]):
        raise SetupError(problem)
    raise UnavailableError(problem) if failures[0].code() in _PASSING else WorkerError(problem)


class AtLeastOnce:
    """Stands in for Transactions. Offsets follow the records, so a failure between the two repeats records."""

    def __init__(self, producer: Producer, consumer: Consumer) -> None:
        self._producer = producer
        self._consumer = consumer

    def commit(self, sends: Iterable[tuple[Send, int]], offsets: Mapping[Place, int], membership: Any) -> bool:
        placed = ((send, send.partition_for(source), 0) for send, source in sends)
        try:
            # A stop lets this batch finish; the delivery timeout bounds the wait.
            deliver(self._producer, placed, threading.Event())
        except UnavailableError as error:
            log.warning("%s; the batch will be read again", error)
            return False
        try:
            positions = [TopicPartition(*place, offset) for place, offset in offsets.items()]
            self._consumer.commit(offsets=positions, asynchronous=False)
        except KafkaException as error:
            if is_refusal(error.args[0]):
                raise SetupError(f"Kafka refuses this worker: {error.args[0].str()}") from None
            log.info("offsets were not committed, so the batch will be written again: %s", error.args[0].str())
            return False
        return True

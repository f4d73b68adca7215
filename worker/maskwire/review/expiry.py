"""Writes the verdict on items that nobody has decided in time."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from maskwire.errors import SetupError, UnavailableError
from maskwire.records import Record, Topic, own_header, parse_source
from maskwire.review.items import item_id
from maskwire.review.ledger import Ledger
from maskwire.review.verdicts import Verdict, now_ms
from maskwire.settings.model import Settings
from maskwire.stream.clients import is_refusal, to_record
from maskwire.stream.delivery import deliver

log = logging.getLogger(__name__)
BY_EXPIRY = "(expiry)"
_SECONDS_BEFORE_RETRY = 5
_LONGEST_ROUNDING_SECONDS = 30


def expiry_group(settings: Settings) -> str:
    return f"{settings.review}.expiry"


class Expiry:
    """Reads the review topic as slowly as it ages. So every item before its group's offsets is settled.

    It needs no transaction: a verdict that is written twice loses the second time.
    """

    def __init__(
        self, settings: Settings, consumer: Consumer, producer: Producer, ledger: Ledger, stop: threading.Event
    ) -> None:
        self._settings = settings
        self._consumer = consumer
        self._producer = producer
        self._ledger = ledger
        self._stop = stop
        self._age_ms = settings.queue.expire_after_hours * 3_600_000
        # For each paused partition: when to look again, and from which offset.
        self._sleeping: dict[int, tuple[float, int]] = {}
        self._review = settings.review or ""

    def run(self) -> None:
        self._consumer.subscribe([self._review], on_assign=self._take, on_revoke=self._forget, on_lost=self._forget)
        while not self._stop.is_set():
            self._wake()
            due = [record for message in self._consumer.consume(500, 0.25) if (record := self._if_due(message))]
            for partition in {record.partition for record in due}:
                records = [record for record in due if record.partition == partition]
                try:
                    self._expire(partition, records)
                    reached = TopicPartition(self._review, partition, records[-1].offset + 1)
                    self._consumer.commit(offsets=[reached], asynchronous=True)
                except (UnavailableError, KafkaException) as error:
                    if not self._stop.is_set():
                        log.warning("cannot expire items of %s:%d yet: %s", self._review, partition, error)
                    self._sleep(partition, records[0].offset, _SECONDS_BEFORE_RETRY)

    def _if_due(self, message: Message) -> Record | None:
        if (error := message.error()) is not None:
            if is_refusal(error):
                raise SetupError(f"Kafka refuses the group {expiry_group(self._settings)}: {error.str()}")
            if error.code() != KafkaError._PARTITION_EOF:
                log.warning("Kafka: %s", error.str())
            return None
        record = to_record(message)
        if record.partition in self._sleeping:
            return None
        if (seconds_left := (record.timestamp + self._age_ms - now_ms()) / 1000) <= 0:
            return record
        # A little late, so that one waking settles many.
        self._sleep(
            record.partition, record.offset, seconds_left + min(self._age_ms / 50_000, _LONGEST_ROUNDING_SECONDS)
        )
        return None

    def _expire(self, partition: int, records: Sequence[Record]) -> None:
        verdicts = [verdict for record in records if (verdict := self._verdict(record))]
        if not verdicts:
            return
        self._ledger.cover(partition, min(verdict.queued_at for verdict in verdicts))
        if undecided := [verdict for verdict in verdicts if self._ledger.first(verdict.subject) is None]:
            topic = Topic(self._settings.verdicts)
            deliver(self._producer, (verdict.placed(topic) for verdict in undecided), self._stop)
            log.info("%d held items of %s:%d expired", len(undecided), self._review, partition)

    def _verdict(self, record: Record) -> Verdict | None:
        source = own_header(record, "source") or ""
        try:
            parse_source(source)
        except ValueError:
            return None
        if own_header(record, "kind") != "held":
            return None
        return Verdict(
            item=item_id((record.partition, record.offset)),
            source=source,
            kind="held",
            queued_at=record.timestamp,
            action="drop" if self._settings.queue.on_expiry == "drop" else "expire",
            by=BY_EXPIRY,
        )

    def _sleep(self, partition: int, offset: int, seconds: float) -> None:
        if partition in {owned.partition for owned in self._consumer.assignment()}:
            self._sleeping[partition] = time.monotonic() + seconds, offset
            self._consumer.pause([TopicPartition(self._review, partition)])

    def _wake(self) -> None:
        for partition, (until, offset) in list(self._sleeping.items()):
            if until <= time.monotonic():
                position = TopicPartition(self._review, partition, offset)
                try:
                    self._consumer.resume([position])
                    self._consumer.seek(position)
                except KafkaException:
                    continue  # It stays asleep, so nothing is accepted from it, and the next round tries again.
                del self._sleeping[partition]
                self._report_loss(partition, offset)

    def _take(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._forget(consumer, partitions)
        with suppress(KafkaException):
            for position in consumer.committed(partitions, 2) if partitions else ():
                if position.offset >= 0:
                    self._report_loss(position.partition, position.offset)

    def _report_loss(self, partition: int, offset: int) -> None:
        with suppress(KafkaException):
            low, _ = self._consumer.get_watermark_offsets(TopicPartition(self._review, partition), 2) or (0, 0)
            # One offset may be a transaction's marker.
            if low > offset + 1:
                log.error(
                    "retention deleted offsets %d to %d of %s:%d before they expired: held events among them that "
                    "had no verdict are lost",
                    *(offset, low - 1, self._review, partition),
                )

    def _forget(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """A partition starts from the group's offset with its next owner. A pause would outlast that."""
        slept = [partition for partition in partitions if self._sleeping.pop(partition.partition, None)]
        if slept:
            consumer.resume(slept)

"""A downstream reader, which times the outcomes as they appear."""

import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from chaos.checker import to_record

LATE_SECONDS = 1


class Reader:
    def __init__(self, client):
        self.decided, self.held, self.released = set(), set(), set()
        self.models = set()
        self.longest_delay = self.last_late_at = 0.0
        reading = {"group.id": "reader", "enable.auto.commit": False, "isolation.level": "read_committed"}
        self._consumer = Consumer(client | reading | {"fetch.wait.max.ms": 100, "auto.offset.reset": "earliest"})

    def follow(self, topic, partitions):
        self._consumer.incremental_assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])

    def poll(self, seconds):
        for message in self._consumer.consume(5000, seconds):
            if message.error() is None:
                self._note(to_record(message), time.time())

    def close(self):
        self._consumer.close()

    def _note(self, record, now):
        source = record.header("maskwire.source")
        if record.header("maskwire.released"):
            self.released.add(source)
            return
        self.decided.add(source)
        if record.header("maskwire.kind") == "held":
            self.held.add(source)
        if model := record.header("maskwire.model"):
            self.models.add(model)
        delay = now - int(record.header("maskwire.timestamp")) / 1000
        self.longest_delay = max(self.longest_delay, delay)
        if delay > LATE_SECONDS:
            self.last_late_at = now

"""The state topic, which remembers what Kafka forgets. `docs/records.md` describes its records."""

import threading
import uuid
from collections.abc import Container, Iterator
from typing import NamedTuple

import orjson

from maskwire.core.errors import SetupError, UnavailableError
from maskwire.core.records import Partition, Record, Send, Topic
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader

FORMAT = 1
# Registrations are few and are read at every start. Checkpoints are many, and are read only when offsets are gone.
_REGISTRATIONS, _CHECKPOINTS, FORGOTTEN, PRESENCE = range(4)
PARTITIONS = 4
# Only closed segments are compacted. This is the smallest size that managed clusters allow.
CONFIG = {"cleanup.policy": "compact", "segment.bytes": str(50 * 2**20)}


class Checkpoint(NamedTuple):
    """A group's offset in the topic with this id."""

    topic_id: str
    offset: int


class StateTopic:
    """Threads may share it. Reading blocks, and raises as a `Reader` does. A topic that does not exist is empty."""

    def __init__(self, cluster: Cluster, reader: Reader, topic: Topic) -> None:
        self.topic = topic
        self._cluster = cluster
        self._reader = reader
        self._lock = threading.Lock()
        self._read_to = dict.fromkeys(range(PARTITIONS), 0)
        self._registrations: list[bytes] = []
        self._forgotten: set[bytes | None] = set()
        self._checkpoints: dict[bytes | None, bytes | None] = {}

    def checkpoint(self, group: str, partition: Partition) -> Checkpoint | None:
        """Gives the last one that was committed, once the transactions that are open now have ended."""
        with self._lock:
            self._checkpoints.update((record.key, record.value) for record in self._news(_CHECKPOINTS))
            value = self._checkpoints.get(_key(group, partition))
        if value is None:
            return None
        try:
            if (stored := orjson.loads(value))["format"] == FORMAT:
                return Checkpoint(stored["topic_id"], int(stored["offset"]))
        except (ValueError, KeyError, TypeError):
            pass
        raise SetupError(f"{self.topic.name} has a checkpoint of a format that this release does not know")

    def checkpoint_record(self, group: str, partition: Partition, checkpoint: Checkpoint) -> Send:
        value = orjson.dumps({"format": FORMAT, **checkpoint._asdict()})
        return Send(self.topic, _key(group, partition), value, partition=_CHECKPOINTS)

    def registrations(self) -> list[bytes]:
        """Gives every registration's value, oldest first."""
        with self._lock:
            self._registrations += [record.value or b"" for record in self._news(_REGISTRATIONS)]
            return list(self._registrations)

    def registration_record(self, value: bytes) -> Send:
        """Its key is its own, so that compaction keeps the order in which workers registered."""
        return Send(self.topic, uuid.uuid4().hex.encode(), value, partition=_REGISTRATIONS)

    def forgotten(self) -> Container[bytes | None]:
        """Gives the `forgotten_key` of each event whose person has been forgotten. What it gave earlier grows too."""
        with self._lock:
            self._forgotten.update(record.key for record in self._news(FORGOTTEN))
            return self._forgotten

    def forgotten_record(self, key: bytes) -> Send:
        return Send(self.topic, key, orjson.dumps({"format": FORMAT}), partition=FORGOTTEN)

    def _news(self, number: int) -> Iterator[Record]:
        if number >= self.topic.partitions or not self.topic.id:
            return
        partition = Partition(self.topic.name, number)
        if (end := self._cluster.log_offsets([partition], "latest").get(partition)) is None:
            raise UnavailableError(f"no broker answers for {partition}")
        for records in self._reader.read({partition: range(self._read_to[number], end)}):
            yield from records
        self._read_to[number] = max(end, self._read_to[number])


def presence_record(state: Topic, reviewer: bytes) -> Send:
    """Says, by its timestamp, when a reviewer was at work."""
    return Send(state, reviewer, orjson.dumps({"format": FORMAT}), partition=PRESENCE)


def forgotten_key(source: str, timestamp: int) -> bytes:
    """With its timestamp, since a topic that was made again has another event at the same place."""
    return f"{source}@{timestamp}".encode()


def _key(group: str, partition: Partition) -> bytes:
    return f"{group} {partition}".encode()

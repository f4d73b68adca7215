"""What goes into the pipeline and what comes out of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from maskwire.core.edits import ReviewEdits

Headers = Sequence[tuple[str, bytes | None]]
# What Kafka adds to a record and to a header, with room to spare.
_RECORD_OVERHEAD, _HEADER_OVERHEAD = 200, 10


class Route(StrEnum):
    """Where a record went. Input records take the first three; the others are for those of the other topics."""

    PUBLISHED = "published"
    HELD = "held"
    DEAD_LETTER = "dead-letter"
    DROPPED = "dropped"
    EXPIRED = "expired"
    SKIPPED = "skipped"


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"


@dataclass(frozen=True, slots=True)
class Question:
    """The end of a turn that asks for personal data, and the label of what it asks for."""

    text: str = field(repr=False)
    label: str


class Turn(NamedTuple):
    """An event as a turn of a conversation. If it `says` nothing, as a receipt does, the last turn stands.

    `requests` are the ends of its messages that may ask for personal data.
    """

    conversation: bytes
    says: bool = False
    may_reply: bool = True
    requests: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "Turn(...)"


@dataclass(slots=True)
class Record:
    """A Kafka record as it was read, and what Maskwire knows of its past.

    A released record has the reviewer's `edits`. One whose edits were lost `needs_review` again, however sure it
    seems. One that is `over_cap` may not be held. `question` is what the turn before it asked. `follows` is the offset
    of the record that was read before it in the same assignment.
    """

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    headers: Headers = field(default=(), repr=False)
    edits: ReviewEdits | None = None
    replayed: bool = False
    needs_review: bool = False
    over_cap: bool = False
    question: Question | None = None
    follows: int | None = None

    @property
    def source(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


@dataclass(frozen=True)
class Topic:
    """What the brokers say of a topic. One that is deleted and made again has a new `id`."""

    name: str
    partitions: int = 1
    compacted: bool = False
    max_bytes: int = 1_048_588
    retention_ms: float = math.inf
    id: str = ""
    segment_ms: int = 0

    def partition_for(self, key: bytes | None, source: Record) -> int:
        """Records without a key keep the order of their source partition. -1 leaves the choice to the key."""
        return source.partition % self.partitions if key is None else -1


@dataclass(frozen=True)
class Topics:
    """Every topic that the settings name. One that is not listed has the defaults of `Topic`."""

    by_name: Mapping[str, Topic]

    def __getitem__(self, name: str | None) -> Topic:
        return self.by_name.get(name or "") or Topic(name or "")

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        return [Partition(name, number) for name in names for number in range(self[name].partitions)]


@dataclass(slots=True)
class Send:
    """A record to write. Partition -1 is chosen by the key, and timestamp 0 is the time of writing."""

    topic: Topic
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    headers: Headers = field(default=(), repr=False)
    partition: int = -1
    timestamp: int = 0

    def fits(self) -> bool:
        """Whether the record is within its topic's size limit."""
        headers = sum([len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in self.headers])
        return len(self.key or b"") + len(self.value or b"") + headers + _RECORD_OVERHEAD <= self.topic.max_bytes


@dataclass(slots=True)
class Outcome:
    """What becomes of one record that was read.

    `note` is why it is a dead letter, or why an unsure one was published. `action` is set if the record is a verdict.
    """

    route: Route
    sends: list[Send]
    note: str = ""
    risk: float | None = None
    entities: Mapping[str, int] | None = None
    action: str = ""
    doubts: int = 0
    language: str = ""
    turn: Turn | None = None


Results = Sequence[tuple[Record, Outcome]]

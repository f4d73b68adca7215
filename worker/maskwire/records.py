"""What goes into the pipeline and what comes out of it. `docs/records.md` describes the stored formats."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from maskwire.codecs.json_values import dump_json
from maskwire.codecs.protocol import Headers
from maskwire.detect.risk import UNREADABLE
from maskwire.detect.spans import Span
from maskwire.errors import BadInputError
from maskwire.policy.plan import Kind, Plan
from maskwire.policy.rulings import Ruling

FORMAT = 1
PREFIX = "maskwire."
SOURCE, TIMESTAMP, ENTITIES, RISK = (PREFIX + name for name in ("source", "timestamp", "entities", "risk"))
LOST_RULING = "lost"
_FORMAT_HEADER = (f"{PREFIX}format", b"%d" % FORMAT)
# What Kafka adds to a record and to a header, with room to spare.
_RECORD_OVERHEAD, _HEADER_OVERHEAD = 200, 10


class Route(StrEnum):
    PUBLISHED = "published"
    HELD = "held"
    DEAD_LETTER = "dead-letter"
    # These two are for verdicts and dead letters, never for input records.
    DROPPED = "dropped"
    SKIPPED = "skipped"


@dataclass(slots=True)
class Record:
    """A released record has a `ruling`. One whose ruling was lost `needs_review` again, however sure it seems."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    headers: Headers = field(default=(), repr=False)
    ruling: Ruling | None = None
    replayed: bool = False
    needs_review: bool = False

    @property
    def source(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    compacted: bool = False
    max_bytes: int = 1_048_588
    retention_ms: float = math.inf


@dataclass(slots=True)
class Send:
    topic: Topic
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    headers: Headers = field(repr=False)

    def fits(self) -> bool:
        headers = sum(len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in self.headers)
        return len(self.key or b"") + len(self.value or b"") + headers + _RECORD_OVERHEAD <= self.topic.max_bytes

    def partition_for(self, source_partition: int) -> int:
        """Records without a key keep the order of their source partition. -1 leaves the choice to the key."""
        return source_partition % self.topic.partitions if self.key is None else -1


@dataclass(slots=True)
class Outcome:
    """`note` is why a record is a dead letter, or why an unsure one was published.

    `action` and `source_partition` are set when what was read, a verdict or a dead letter, stands for another record.
    """

    route: Route
    sends: list[Send]
    note: str = ""
    risk: float | None = None
    entities: Mapping[str, int] | None = None
    action: str = ""
    source_partition: int | None = None

    def partition_of(self, read: Record) -> int:
        return read.partition if self.source_partition is None else self.source_partition


def own_headers(**values: object) -> list[tuple[str, bytes | None]]:
    return [(PREFIX + name.replace("_", "-"), str(value).encode()) for name, value in values.items()]


def origin_headers(record: Record) -> list[tuple[str, bytes | None]]:
    return [(SOURCE, record.source.encode()), (TIMESTAMP, b"%d" % record.timestamp), _FORMAT_HEADER]


def own_header(record: Record, name: str) -> str | None:
    return next(((v or b"").decode(errors="replace") for k, v in record.headers if k == PREFIX + name), None)


def parse_source(source: str) -> tuple[str, int, int]:
    """Raises ValueError."""
    topic, partition, offset = source.split(":")
    return topic, int(partition), int(offset)


def dead_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    """The record as it came. If the topic cannot take that, its place in the input topic is all that is sent."""
    headers = _letter_headers(record, error)
    # A header of the input must not pass for one of ours.
    theirs = [(f"input.{name}" if name.startswith(PREFIX) else name, value) for name, value in record.headers]
    send = Send(topic, record.key, record.value, headers + theirs)
    if not send.fits():
        return omitted_letter(record, error, topic)
    return Outcome(Route.DEAD_LETTER, [send], error.reason)


def omitted_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    send = Send(topic, None, b"", _letter_headers(record, error) + own_headers(omitted="key,value,headers"))
    if record.ruling and not send.fits():
        return omitted_letter(replace(record, ruling=None, needs_review=True), error, topic)
    return Outcome(Route.DEAD_LETTER, [send], error.reason)


def _letter_headers(record: Record, error: BadInputError) -> list[tuple[str, bytes | None]]:
    ruling = record.ruling.model_dump_json() if record.ruling else LOST_RULING * record.needs_review
    facts = {"reason": error.reason, "detail": error.detail} | ({"ruling": ruling} if ruling else {})
    return origin_headers(record) + own_headers(**facts)


def review_item(record: Record, plan: Plan, kind: str, facts: dict[str, object], topic: Topic) -> Send:
    """`facts` are the risk, the threshold and the versions that led here."""
    prose = [text for text in plan.texts if text.kind is Kind.PROSE]
    unreadable = any(span.label == UNREADABLE for text in prose for span in text.detection.doubtful)
    item = {
        "format": FORMAT,
        "kind": kind,
        "source": record.source,
        "timestamp": record.timestamp,
        "reason": "audit" if kind == "audit" else "unreadable" if unreadable else "risk",
        **facts,
        "fields": [
            {
                "path": text.path.removeprefix("."),
                "text": text.text,
                "risk": round(text.detection.risk, 4),
                "spans": span_rows(text.detection.spans),
                "doubtful": span_rows(text.detection.doubtful),
            }
            for text in prose
        ],
        "original": {
            "key": _base64(record.key),
            "value": _base64(record.value),
            "headers": [[name, _base64(value)] for name, value in record.headers],
        },
    }
    headers = origin_headers(record) + own_headers(kind=kind, reason=item["reason"])
    return Send(topic, record.source.encode(), dump_json(item), headers)


def span_rows(spans: list[Span]) -> list[list[object]]:
    return [[span.start, span.end, span.label, round(span.score, 4)] for span in spans]


def _base64(value: bytes | None) -> str | None:
    return None if value is None else base64.b64encode(value).decode()

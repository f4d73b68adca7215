"""Review items: events that wait for a reviewer, with what was found in them."""

import base64
import json
import logging
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from maskwire.codecs.json_values import dump_json
from maskwire.core.edits import ReviewEdits
from maskwire.core.labels import UNDETERMINED
from maskwire.core.records import Question, Record, Send, Topic
from maskwire.core.spans import Span
from maskwire.detect.risk import UNREADABLE
from maskwire.pipeline.formats.headers import FORMAT, origin_headers, own_headers, parse_source
from maskwire.policy.nodes import Kind
from maskwire.policy.plan import Plan

log = logging.getLogger(__name__)
ItemKind = Literal["held", "copy", "audit"]
Scored = tuple[int, int, str, float]
# An item's partition and offset in the review topic.
Position = tuple[int, int]


class Stored(BaseModel):
    """A later release may add fields to a format without changing its version."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)


class ItemField(Stored):
    # Not checked, since pydantic refuses the half of an emoji that a gateway has cut.
    path: SkipValidation[str]
    text: SkipValidation[str] = Field(repr=False)
    risk: float
    spans: list[Scored]
    doubtful: list[Scored]
    question: SkipValidation[str | None] = Field(default=None, repr=False)


class _Original(Stored):
    key: str | None
    value: str | None
    headers: list[tuple[str, str | None]]


class Item(Stored):
    format: Literal[1]
    kind: ItemKind
    source: str
    timestamp: int
    reason: str
    risk: float
    threshold: float
    fields: list[ItemField]
    original: _Original = Field(repr=False)
    language: str = UNDETERMINED
    asked: str | None = None
    published: SkipValidation[str | None] = Field(default=None, repr=False)
    position: Position
    queued_at: int

    @property
    def id(self) -> str:
        return item_id(self.position)

    @property
    def topic(self) -> str:
        return parse_source(self.source)[0]

    def input_record(self, edits: ReviewEdits | None) -> Record:
        """Gives the record that was held, ready to be released under these edits."""
        original = self.original
        headers = [(name, _bytes(value)) for name, value in original.headers]
        source = parse_source(self.source)
        key, value, question = (
            _bytes(original.key),
            _bytes(original.value),
            Question("", self.asked) if self.asked else None,
        )
        return Record(*source, self.timestamp, key, value, headers, edits, question=question)


def review_item(record: Record, plan: Plan, kind: str, facts: dict[str, object], topic: Topic) -> Send:
    """Gives the record that queues an event for review. `facts` are its further fields."""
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
            | ({"question": text.question.text} if text.question and text.question.text else {})
            for text in prose
        ],
        "original": {
            "key": _base64(record.key),
            "value": _base64(record.value),
            "headers": [[name, _base64(value)] for name, value in record.headers],
        },
    }
    if record.question:
        item["asked"] = record.question.label
    headers = origin_headers(record) + own_headers(kind=kind, reason=item["reason"])
    return Send(topic, record.source.encode(), dump_json(item), headers)


def span_rows(spans: list[Span]) -> list[list[object]]:
    """Gives the spans as `[start, end, label, score]`."""
    return [[span.start, span.end, span.label, round(span.score, 4)] for span in spans]


def read_item(record: Record) -> Item | None:
    """Gives the item in a record of the review topic, or None, with a warning, if it holds none."""
    place = {"position": (record.partition, record.offset), "queued_at": record.timestamp}
    try:
        item = Item.model_validate(json.loads(record.value or b"") | place)
        parse_source(item.source)
        if all(isinstance(field.text, str) and isinstance(field.path, str) for field in item.fields):
            return item
    except (ValueError, TypeError, RecursionError):
        pass
    log.warning("%s is no review record of a format that this release knows", record.source)
    return None


def item_id(position: Position) -> str:
    """Gives the id of the review record at this partition and offset."""
    return "{}-{}".format(*position)


def parse_item_id(text: str) -> Position:
    """Raises ValueError."""
    partition, offset = map(int, text.split("-"))
    if item_id((partition, offset)) != text or partition >= 2**31 or offset >= 2**63:
        raise ValueError
    return partition, offset


def _bytes(encoded: str | None) -> bytes | None:
    return None if encoded is None else base64.b64decode(encoded)


def _base64(value: bytes | None) -> str | None:
    return None if value is None else base64.b64encode(value).decode()

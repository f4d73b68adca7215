"""Verdict records: who decided what about an item, and when. They hold no message text."""

import logging
import time
import uuid
from collections.abc import Sequence
from typing import Literal

from pydantic import Field, field_validator

from maskwire.policy.rulings import Marks, Row, Ruling, text_digest
from maskwire.records import Record, Send, Topic, own_headers, parse_source
from maskwire.review.items import Item, ItemField, ItemKind, Position, Stored, parse_item_id

log = logging.getLogger(__name__)
Action = Literal["approve", "correct", "drop", "wording", "expire"]
# A verdict is stamped no earlier than its item. This allows for brokers that stamp records themselves.
CLOCK_SKEW_MS = 3_600_000


def now_ms() -> int:
    return int(time.time() * 1000)


class Change(Stored):
    """To one of an item's fields. `spans` replace the proposed ones, and `slots` are those of a wording."""

    index: int
    spans: list[Row] | None = None
    slots: list[Row] | None = None
    wording: str | None = None


class Verdict(Stored):
    """`leak` is set on an audit: whether the reviewer found personal data that was published."""

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    item: str
    source: str
    kind: ItemKind
    queued_at: int
    action: Action
    by: str
    at: int = Field(default_factory=now_ms)
    fields: Sequence[Change] = ()
    leak: bool | None = None

    @classmethod
    def on(
        cls, item: Item, action: Action, by: str, fields: Sequence[Change] = (), leak: bool | None = None
    ) -> "Verdict":
        return cls(
            item=item.id,
            source=item.source,
            kind=item.kind,
            queued_at=item.queued_at,
            action=action,
            by=by,
            fields=fields,
            leak=leak,
        )

    @property
    def position(self) -> Position:
        return parse_item_id(self.item)

    @property
    def subject(self) -> str:
        return subject(self.item, self.source)

    def placed(self, topic: Topic) -> tuple[Send, int, int]:
        """With its partition and timestamp. Its item's partition, unlike its key's, stays when partitions are added."""
        value = self.model_dump_json(exclude_none=True).encode()
        send = Send(topic, self.source.encode(), value, own_headers(source=self.source, format=self.format))
        return send, self.position[0], max(self.at, self.queued_at)

    def ruling(self, item: Item) -> Ruling:
        changes = {change.index: change for change in self.fields}
        marks = [self._marks(field, changes.get(index)) for index, field in enumerate(item.fields)]
        return Ruling(action=self.action, texts=marks)

    def _marks(self, field: ItemField, change: Change | None) -> Marks:
        proposed = [span[:3] for span in field.spans]
        spans = proposed if change is None or change.spans is None else change.spans
        blanks = [span[:3] for span in field.doubtful] if self.action == "expire" else change.slots if change else None
        return Marks(
            text_digest(field.path, field.text),
            reviewed=self.action in ("approve", "correct") or (self.action == "wording" and change is not None),
            spans=spans,
            added=sorted(set(spans) - set(proposed)),
            cleared=sorted(set(proposed) - set(spans)),
            blanks=blanks or [],
        )

    @field_validator("source")
    @classmethod
    def _is_a_source(cls, source: str) -> str:
        parse_source(source)
        return source


def subject(item_id: str, source: str) -> str:
    """Verdicts compete if they share this. Offsets alone would repeat if the review topic were made anew."""
    return f"{item_id} {source}"


def read_verdict(record: Record) -> Verdict | None:
    """None, with a warning, for a record that is no verdict, or lies where its rivals would not find it."""
    try:
        verdict = Verdict.model_validate_json(record.value or b"")
        if verdict.position[0] == record.partition:
            return verdict
    except ValueError:
        pass
    log.warning("%s is no verdict of a format that this release knows", record.source)
    return None

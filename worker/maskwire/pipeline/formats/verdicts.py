"""Verdict records: who decided what about an item, and when. They hold no message text."""

import logging
import time
import uuid
from collections.abc import Sequence
from typing import Literal

from pydantic import Field, field_validator

from maskwire.core.edits import ReviewEdits, Row, TextEdits
from maskwire.core.records import Record, Send, Topic
from maskwire.pipeline.formats.headers import own_headers, parse_source
from maskwire.pipeline.formats.items import Item, ItemField, ItemKind, Position, Stored, parse_item_id
from maskwire.policy.edits import text_digest

log = logging.getLogger(__name__)
Action = Literal["approve", "correct", "drop", "wording", "expire"]
# A verdict is stamped no earlier than its item. This allows for brokers that stamp records themselves.
CLOCK_SKEW_MS = 3_600_000


def now_ms() -> int:
    """Gives the time in epoch milliseconds, as records hold it."""
    return int(time.time() * 1000)


class Change(Stored):
    """To one of an item's fields. `spans` replace the proposed ones.

    `slots` get a placeholder: they are a wording's slots, or the doubtful words that a reviewer left masked.
    """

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
        """Verdicts compete if they share this. Offsets alone would repeat if the review topic were made anew."""
        return f"{self.item} {self.source}"

    def to_send(self, topic: Topic) -> Send:
        """Gives the verdict's record. Its item's partition, unlike its key's, stays when partitions are added."""
        value = self.model_dump_json(exclude_none=True).encode()
        headers = own_headers(source=self.source, format=self.format)
        return Send(topic, self.source.encode(), value, headers, self.position[0], max(self.at, self.queued_at))

    def edits(self, item: Item) -> ReviewEdits:
        """Gives what this verdict changes in the item's texts."""
        changes = {change.index: change for change in self.fields}
        texts = [self._text_edits(field, changes.get(index)) for index, field in enumerate(item.fields)]
        return ReviewEdits(action=self.action, texts=texts)

    def _text_edits(self, field: ItemField, change: Change | None) -> TextEdits:
        proposed = [span[:3] for span in field.spans]
        spans = proposed if change is None or change.spans is None else change.spans
        blanks = [span[:3] for span in field.doubtful] if self.action == "expire" else change.slots if change else None
        return TextEdits(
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


def read_verdict(record: Record) -> Verdict | None:
    """Gives the verdict, or None, with a warning, if the record is none or lies where its rivals would miss it."""
    try:
        verdict = Verdict.model_validate_json(record.value or b"")
        if verdict.position[0] == record.partition:
            return verdict
    except ValueError:
        pass
    log.warning("%s is no verdict of a format that this release knows", record.source)
    return None

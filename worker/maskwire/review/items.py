"""Review records, read back."""

import base64
import json
import logging
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from maskwire.policy.rulings import Ruling
from maskwire.records import Record, parse_source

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
    position: Position
    queued_at: int

    @property
    def id(self) -> str:
        return item_id(self.position)

    @property
    def topic(self) -> str:
        return parse_source(self.source)[0]

    def input_record(self, ruling: Ruling) -> Record:
        original = self.original
        headers = [(name, _bytes(value)) for name, value in original.headers]
        place = parse_source(self.source)
        return Record(*place, self.timestamp, _bytes(original.key), _bytes(original.value), headers, ruling)


def read_item(record: Record) -> Item | None:
    """None, with a warning, for a record that is no review item."""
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
    return "{}-{}".format(*position)


def parse_item_id(text: str) -> Position:
    """Raises ValueError."""
    partition, offset = map(int, text.split("-"))
    if item_id((partition, offset)) != text or partition >= 2**31 or offset >= 2**63:
        raise ValueError
    return partition, offset


def _bytes(encoded: str | None) -> bytes | None:
    return None if encoded is None else base64.b64decode(encoded)

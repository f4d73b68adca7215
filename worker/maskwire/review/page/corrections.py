"""Checks what a reviewer sends, and makes a verdict of it."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, StrictInt, ValidationError

from maskwire.core.labels import CONTEXT
from maskwire.core.spans import Span, coverage, merge
from maskwire.pipeline.formats.items import Item, ItemField
from maskwire.pipeline.formats.verdicts import Change, Verdict

_MOST_SPANS = 5000


class RefusedError(Exception):
    """A request that cannot be met. The message is a sentence for the reviewer, and `facts` go with it."""

    def __init__(self, status: int, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.status = status
        self.facts = facts


class _Field(BaseModel, extra="forbid"):
    index: StrictInt
    spans: list[tuple[StrictInt, StrictInt, str] | tuple[StrictInt, StrictInt, str, float]]


class _Request(BaseModel, extra="forbid"):
    action: Literal["approve", "correct", "drop"]
    fields: list[_Field] = []


def verdict_from(body: Any, item: Item, by: str, labels: Collection[str]) -> Verdict:
    try:
        request = _Request.model_validate(body)
    except ValidationError:
        raise RefusedError(
            400,
            'send {"action": "approve"}, {"action": "drop"}, or '
            '{"action": "correct", "fields": [{"index": 0, "spans": [[start, end, label]]}]}',
        ) from None
    if (request.action == "correct") != bool(request.fields):
        raise RefusedError(400, 'the action "correct" needs "fields", and no other action takes them')
    if len({field.index for field in request.fields}) < len(request.fields):
        raise RefusedError(400, "a field is listed twice")
    if sum(len(field.spans) for field in request.fields) > _MOST_SPANS:
        raise RefusedError(400, f"a verdict holds at most {_MOST_SPANS} spans")
    changes = [_change(field, item, labels) for field in request.fields]
    audited = item.kind == "audit" and request.action != "drop"
    leak = any(_finds_a_leak(change, item.fields[change.index]) for change in changes) if audited else None
    return Verdict.on(item, request.action, by, changes, leak)


def _change(sent: _Field, item: Item, labels: Collection[str]) -> Change:
    if not 0 <= sent.index < len(item.fields):
        raise RefusedError(400, f"the item has no field {sent.index}")
    field = item.fields[sent.index]
    spans = [Span(*row[:3]) for row in sent.spans]
    if not all(0 <= span.start < span.end <= len(field.text) for span in spans):
        raise RefusedError(400, f"a span must lie within its field's {len(field.text)} code points")
    if not {span.label for span in spans} <= {*labels, *(span[2] for span in field.spans)}:
        raise RefusedError(400, f"a span's label must be one of {', '.join(labels)}")
    return Change(index=sent.index, spans=[span[:3] for span in merge(spans)])


def _finds_a_leak(change: Change, field: ItemField) -> bool:
    masked = coverage((Span(*span[:3]) for span in field.spans), len(field.text))
    personal = [range(start, end) for start, end, label in change.spans or () if label not in CONTEXT]
    return any(not masked[index] and field.text[index].isalnum() for span in personal for index in span)

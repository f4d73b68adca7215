"""Checks what a reviewer sends, and makes a verdict of it."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, Field, StrictBool, StrictInt, ValidationError

from maskwire.core.spans import Span, coverage, merge
from maskwire.detect.risk import UNREADABLE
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
    doubtful: list[tuple[StrictInt, StrictInt, str]] | None = None


class _Request(BaseModel, extra="forbid"):
    action: Literal["approve", "correct", "drop"]
    fields: list[_Field] = []
    leak: StrictBool = False
    id: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}$")


def verdict_from(body: Any, item: Item, by: str, labels: Collection[str]) -> Verdict:
    """Doubtful words stay masked unless the request clears them. An audit's were published, and stay as they are."""
    request, is_audit = _checked(body, item.kind == "audit"), item.kind == "audit"
    changes = {field.index: _change(field, item, labels) for field in request.fields}
    leak = None
    if is_audit:
        found = request.leak or any(_finds_a_leak(change, item.fields[index]) for index, change in changes.items())
        leak = found or (None if request.action == "drop" else False)
    elif request.action != "drop":
        for index, field in enumerate(item.fields):
            change = changes.get(index, Change(index=index))
            # Whoever gives a text's spans has read it, though the model could not.
            doubts = [span[:3] for span in field.doubtful if span[2] != UNREADABLE or change.spans is None]
            if change.slots is None and doubts:
                changes[index] = Change(index=index, spans=change.spans, slots=doubts)
    verdict = Verdict.on(item, request.action, by, list(changes.values()), leak)
    return verdict.model_copy(update={"id": request.id}) if request.id else verdict


def _checked(body: Any, is_audit: bool) -> _Request:
    try:
        request = _Request.model_validate(body)
    except ValidationError:
        raise RefusedError(
            400,
            'send {"action": "approve"}, {"action": "drop"}, or '
            '{"action": "correct", "fields": [{"index": 0, "spans": [[start, end, label]]}]}',
        ) from None
    if (request.action == "correct") != bool(request.fields) and not (is_audit and request.action == "drop"):
        raise RefusedError(400, 'the action "correct" needs "fields", and no other action takes them')
    if request.leak and not is_audit:
        raise RefusedError(400, 'only an audit takes "leak"')
    if len({field.index for field in request.fields}) < len(request.fields):
        raise RefusedError(400, "a field is listed twice")
    if sum(len(field.spans) + len(field.doubtful or ()) for field in request.fields) > _MOST_SPANS:
        raise RefusedError(400, f"a verdict holds at most {_MOST_SPANS} spans")
    return request


def _change(sent: _Field, item: Item, labels: Collection[str]) -> Change:
    if not 0 <= sent.index < len(item.fields):
        raise RefusedError(400, f"the item has no field {sent.index}")
    field = item.fields[sent.index]
    rows = [*(row[:3] for row in sent.spans), *(sent.doubtful or ())]
    if not all(0 <= start < end <= len(field.text) for start, end, _ in rows):
        raise RefusedError(400, f"a span must lie within its field's {len(field.text)} code points")
    if not {row[2] for row in rows} <= {*labels, *(span[2] for span in (*field.spans, *field.doubtful))}:
        raise RefusedError(400, f"a span's label must be one of {', '.join(labels)}")
    spans = merge(Span(*row[:3]) for row in sent.spans)
    return Change(index=sent.index, spans=[span[:3] for span in spans], slots=sent.doubtful)


def _finds_a_leak(change: Change, field: ItemField) -> bool:
    """A date counts, since it may be a birth date. A company's name is nobody's personal data."""
    masked = coverage((Span(*span[:3]) for span in field.spans), len(field.text))
    personal = [range(start, end) for start, end, label in change.spans or () if label != "ORGANIZATION"]
    return any(not masked[index] and field.text[index].isalnum() for span in personal for index in span)

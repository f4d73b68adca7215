"""Reviewed messages, as training data."""

import threading
from collections.abc import Iterator
from typing import Any

from confluent_kafka import Consumer

from maskwire.detect.risk import UNREADABLE
from maskwire.detect.spans import Span, coverage
from maskwire.labels import LABELS
from maskwire.policy.rulings import Row
from maskwire.records import Topic
from maskwire.review.items import Item, ItemField, read_item
from maskwire.review.verdicts import Verdict, read_verdict
from maskwire.settings.model import Settings
from maskwire.stream.offsets import bounds, places
from maskwire.stream.reader import look_up, read_ranges

_ITEMS_AT_ONCE = 500


def reviewed_items(
    consumer: Consumer, review: str, verdicts: Topic, stop: threading.Event
) -> Iterator[tuple[Verdict, Item | None]]:
    """Those whose first verdict was a person's approval or correction. None for an item that retention has taken."""
    for place in places([verdicts]):
        seen: set[str] = set()
        firsts: list[Verdict] = []
        for records in read_ranges(consumer, {place: range(*bounds(consumer, place))}, 1000, stop):
            for verdict in filter(None, map(read_verdict, records)):
                if verdict.subject not in seen and verdict.action in ("approve", "correct"):
                    firsts.append(verdict)
                seen.add(verdict.subject)
        firsts.sort(key=lambda verdict: verdict.position)
        for start in range(0, len(firsts), _ITEMS_AT_ONCE):
            spots = {(review, *verdict.position): verdict for verdict in firsts[start : start + _ITEMS_AT_ONCE]}
            found = look_up(consumer, spots, stop)
            for spot, verdict in spots.items():
                item = read_item(found[spot]) if spot in found else None
                yield verdict, item if item and item.source == verdict.source else None


def _masks_the_unread(field: ItemField, added: list[Row]) -> bool:
    """Masking all that is doubtful in a text that the model cannot read says nothing about its words."""
    unreadable = any(span[2] == UNREADABLE for span in field.doubtful)
    hidden = coverage((Span(*row) for row in (*(span[:3] for span in field.spans), *added)), len(field.text))
    return unreadable and all(masked or not letter.isalnum() for masked, letter in zip(hidden, field.text, strict=True))


def examples(verdict: Verdict, item: Item, settings: Settings, doccano: bool) -> Iterator[dict[str, Any]]:
    """One for each text. The policy hid its kept labels from the reviewer, so nothing is known of those."""
    operators = settings.policy_for(item.topic).operators
    labelled = [label for label in LABELS if label not in operators or operators[label].kind != "keep"]
    for index, (field, marks) in enumerate(zip(item.fields, verdict.ruling(item).texts, strict=True)):
        if _masks_the_unread(field, marks.added):
            continue
        example = {
            "id": f"{item.source}:{index}",
            "text": field.text,
            "label" if doccano else "spans": [span for span in marks.spans if span[2] in LABELS],
        }
        if custom := [span[:2] for span in marks.spans if span[2] not in LABELS]:
            example["ignore"] = custom
        yield example | ({"labelled": labelled} if len(labelled) < len(LABELS) else {})

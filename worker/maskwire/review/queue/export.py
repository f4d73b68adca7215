"""Reviewed messages, as training data."""

from collections.abc import Iterator
from typing import Any

from maskwire.core.edits import Row
from maskwire.core.labels import LABELS
from maskwire.core.records import Partition, Topic
from maskwire.core.spans import Span, coverage
from maskwire.detect.risk import UNREADABLE
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.items import Item, ItemField, read_item
from maskwire.pipeline.formats.verdicts import Verdict, read_verdict
from maskwire.settings.model import Settings

_ITEMS_AT_ONCE = 500


def reviewed_items(reader: Reader, review: str, verdicts: Topic) -> Iterator[tuple[Verdict, Item | None]]:
    """Gives the items whose first verdict was a person's approval or correction, with None for one that is gone."""
    for partition in (Partition(verdicts.name, number) for number in range(verdicts.partitions)):
        seen: set[str] = set()
        firsts: list[Verdict] = []
        for records in reader.read({partition: reader.bounds(partition)}):
            for verdict in filter(None, map(read_verdict, records)):
                if verdict.subject not in seen and verdict.action in ("approve", "correct"):
                    firsts.append(verdict)
                seen.add(verdict.subject)
        firsts.sort(key=lambda verdict: verdict.position)
        for start in range(0, len(firsts), _ITEMS_AT_ONCE):
            wanted = {(review, *verdict.position): verdict for verdict in firsts[start : start + _ITEMS_AT_ONCE]}
            found = reader.look_up(wanted)
            for where, verdict in wanted.items():
                item = read_item(found[where]) if where in found else None
                yield verdict, item if item and item.source == verdict.source else None


def _masks_the_unread(field: ItemField, added: list[Row]) -> bool:
    """Masking all that is doubtful in a text that the model cannot read says nothing about its words."""
    unreadable = any(span[2] == UNREADABLE for span in field.doubtful)
    hidden = coverage((Span(*row) for row in (*(span[:3] for span in field.spans), *added)), len(field.text))
    return unreadable and all(masked or not letter.isalnum() for masked, letter in zip(hidden, field.text, strict=True))


def examples(verdict: Verdict, item: Item, settings: Settings, doccano: bool) -> Iterator[dict[str, Any]]:
    """Gives one for each text. The policy hid its kept labels from the reviewer, so nothing is known of those."""
    operators = settings.policy_for(item.topic).operators
    labelled = [label for label in LABELS if label not in operators or operators[label].kind != "keep"]
    for index, (field, marks) in enumerate(zip(item.fields, verdict.edits(item).texts, strict=True)):
        if _masks_the_unread(field, [*marks.added, *marks.blanks]):
            continue
        # A reviewer who leaves a doubt masked has not said that it is an entity.
        doubts = {span[:3] for span in field.spans if Span(*span).is_doubt}
        entities = [span for span in marks.spans if span[2] in LABELS and span not in doubts]
        example = {
            "id": f"{item.source}:{index}",
            "text": field.text,
            "label" if doccano else "spans": entities,
        }
        if ignored := [span[:2] for span in (*marks.spans, *marks.blanks) if span not in entities]:
            example["ignore"] = ignored
        yield example | ({"labelled": labelled} if len(labelled) < len(LABELS) else {})

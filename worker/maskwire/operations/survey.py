"""What becomes of a sample of a topic, field by field."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from maskwire.codecs.protocol import Codec
from maskwire.core.errors import BadInputError
from maskwire.core.records import Record
from maskwire.pipeline.masker import Input, Masked, Masker
from maskwire.policy.cues import Cue
from maskwire.policy.fields import ITEM, Field
from maskwire.policy.forms import form_of
from maskwire.policy.nodes import Embedded, Kind, Markup, Members, Piece, Text, Whole
from maskwire.policy.render import Renderer

UNCHANGED, PSEUDONYMIZED, MASKED = "unchanged", "pseudonymized", "masked"
_RARE_SHARE = 0.01
_LONGEST_CATEGORY = 80


@dataclass(repr=False)
class FieldReport:
    """`short_values` has the record keys that each short value came under, and `damaged` those that did not survive."""

    treatments: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    cues: set[Cue] = field(default_factory=set)
    distinct_in: set[int] = field(default_factory=set)
    distinct_out: set[int] = field(default_factory=set)
    holds: int = 0
    short_values: defaultdict[str, list[object]] = field(default_factory=lambda: defaultdict(list))
    damaged: set[str] = field(default_factory=set)


@dataclass
class _Event:
    key: object
    renderer: Renderer
    # The text that made it unsure, if it is.
    riskiest: Text | None


class Survey:
    """A key that could be data shows as `*`."""

    def __init__(self, masker: Masker, codec: Codec) -> None:
        self.masker = masker
        self._codec = codec
        self.fields: defaultdict[str, FieldReport] = defaultdict(FieldReport)
        self.bad: Counter[str] = Counter()
        self.sampled = 0
        self.unsure = 0

    def add(self, records: Sequence[Record]) -> None:
        self.sampled += len(records)
        results = self.masker.mask([Input.of_record(record, self._codec) for record in records])
        for record, result in zip(records, results, strict=True):
            if isinstance(result, BadInputError):
                self.bad[result.reason] += 1
            else:
                self._add_event(record, result)

    def usual_fields(self) -> dict[str, FieldReport]:
        """A name that hardly recurs may itself be data that no detector caught, so it is not shown."""
        fewest = min(self.sampled, max(2, _RARE_SHARE * self.sampled))
        return {path: report for path, report in sorted(self.fields.items()) if report.treatments.total() >= fewest}

    def _add_event(self, record: Record, masked: Masked) -> None:
        self.unsure += masked.unsure
        riskiest = max(masked.plan.texts, key=lambda text: text.detection.risk) if masked.unsure else None
        event = _Event(record.key or record.source, self.masker.renderer(False, record.key), riskiest)
        self._visit(masked.plan.root, self.masker.fields.root, event)

    def _visit(self, node: Any, place: Field, event: _Event) -> None:
        if isinstance(node, Members):
            for key, value in node.pairs:
                named = isinstance(key, Text) and key.kind is Kind.KEY and not key.detection.spans
                child = self.masker.fields.child(place, key.text if named else key if isinstance(key, str) else "*")
                if key is event.riskiest:
                    self.fields[_path(child)].holds += 1
                self._visit(value, child, event)
        elif isinstance(node, list):
            for element in node:
                self._visit(element, self.masker.fields.child(place, ITEM), event)
        elif isinstance(node, Embedded) and (isinstance(node.plan, Members) or node.text.startswith("[")):
            self._visit(node.plan, place, event)
        elif node not in (None, ""):
            self._count(node, place, event)

    def _count(self, node: Any, place: Field, event: _Event) -> None:
        report, output = self.fields[_path(place)], event.renderer.render(node)
        text = node.text if isinstance(node, Markup | Piece) else node
        value = (
            node.value if isinstance(node, Whole | Piece) else text.text if isinstance(text, Text | Embedded) else node
        )
        whole = node.as_id if isinstance(node, Text) else node
        if isinstance(whole, Whole):
            treatment = PSEUDONYMIZED if whole.operator and whole.operator.kind == "pseudonym" else MASKED
            report.labels.update([whole.label] if whole.label else [])
        elif isinstance(node, Text | Markup):
            treatment = MASKED if text.detection.spans else UNCHANGED
            report.labels.update({span.label for span in text.detection.spans if not span.is_doubt})
        else:
            treatment = UNCHANGED if output is value or output == value else MASKED
        holds = text is event.riskiest
        report.treatments[treatment] += 1
        report.holds += holds
        report.cues.add(place.cue_for(form_of(value)))
        report.distinct_in.add(hash(str(value)))
        report.distinct_out.add(hash(str(output)))
        if len(written := str(value)) <= _LONGEST_CATEGORY:
            report.short_values[written].append(event.key)
            if treatment != UNCHANGED or holds:
                report.damaged.add(written)


def _path(place: Field) -> str:
    return place.path.replace(f".{ITEM}", "").removeprefix(".")

"""What a sample of a topic holds, field by field, and the `[fields]` section that would suit it."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from maskwire.codecs.protocol import Codec
from maskwire.core.errors import BadInputError
from maskwire.core.records import Record
from maskwire.pipeline.masker import Input, Masker
from maskwire.policy.plan import BLOB, Embedded, Kind, Members, Text, Whole

_JOINABLE = ("PHONE", "EMAIL", "USERNAME")
_RARE_SHARE = 0.01


@dataclass
class FieldReport:
    """`treatments` counts values that were kept, examined, pseudonymized or masked."""

    treatments: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    whole_contacts: int = 0
    unsure: int = 0


class Survey:
    """Holds counts and field names, never a value. A key that could be data shows as `*`."""

    def __init__(self, masker: Masker, codec: Codec) -> None:
        self._masker = masker
        self._codec = codec
        self.fields: defaultdict[str, FieldReport] = defaultdict(FieldReport)
        self.bad: Counter[str] = Counter()
        self.sampled = 0
        self.unsure = 0

    def add(self, records: Sequence[Record]) -> None:
        self.sampled += len(records)
        for result in self._masker.mask([Input.of_record(record, self._codec) for record in records]):
            if isinstance(result, BadInputError):
                self.bad[result.reason] += 1
            else:
                self.unsure += result.unsure
                self._visit(result.plan.root, ())

    def usual_fields(self) -> dict[str, FieldReport]:
        """A name that hardly recurs may itself be data that no detector caught, so it is not shown."""
        fewest = min(self.sampled, max(2, _RARE_SHARE * self.sampled))
        return {path: report for path, report in sorted(self.fields.items()) if report.treatments.total() >= fewest}

    def draft(self) -> str:
        """Only values that were never examined are proposed for `keep`: a sample cannot clear a text."""
        actions: dict[str, list[str]] = {"keep": [], "pseudonymize": [], "drop": []}
        for path, report in self.usual_fields().items():
            total = report.treatments.total()
            if not path or "" in path.split("."):
                continue
            if report.treatments["kept"] == total and "*" not in path:
                actions["keep"].append(path)
            elif report.treatments["pseudonymized"] + report.whole_contacts >= 0.9 * total:
                actions["pseudonymize"].append(path)
            elif report.labels[BLOB] == total:
                actions["drop"].append(path)
        return "\n".join(
            ["[fields]", *(f"{name} = {json.dumps(paths, ensure_ascii=False)}" for name, paths in actions.items())]
        )

    def _visit(self, node: Any, path: tuple[str, ...]) -> None:
        if isinstance(node, Members):
            for key, value in node.pairs:
                named = isinstance(key, Text) and key.kind is Kind.KEY and not key.detection.spans
                self._visit(value, (*path, key.text if named else key if isinstance(key, str) else "*"))
        elif isinstance(node, list):
            for element in node:
                self._visit(element, path)
        elif isinstance(node, Embedded):
            self._visit(node.plan, path)
        elif node not in (None, ""):
            self._count(node, self.fields[".".join(path)])

    def _count(self, node: Any, report: FieldReport) -> None:
        if isinstance(node, Text):
            spans, risk = node.detection.spans, node.detection.risk
            report.treatments["examined"] += 1
            report.labels.update({span.label for span in spans if not span.is_doubt})
            report.unsure += risk > self._masker.threshold
            report.whole_contacts += any(s.label in _JOINABLE and s.end - s.start == len(node.text) for s in spans)
        elif isinstance(node, Whole):
            pseudonym = node.operator is not None and node.operator.kind == "pseudonym"
            report.treatments["pseudonymized" if pseudonym else "masked"] += 1
            report.labels.update([node.label] if node.label else [])
            report.whole_contacts += node.label in _JOINABLE and not pseudonym
        else:
            report.treatments["kept"] += 1

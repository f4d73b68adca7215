"""What a sample of a topic holds, field by field, and the `[fields]` section that would suit it."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from maskwire.codecs.protocol import Codec
from maskwire.errors import BadInputError
from maskwire.policy.masker import Masker, event_risk
from maskwire.policy.plan import BLOB, Embedded, Kind, Members, Text, Whole
from maskwire.records import Record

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

    def __init__(self, masker: Masker, codec: Codec, max_bytes: int) -> None:
        self._masker = masker
        self._codec = codec
        self._max_bytes = max_bytes
        self.fields: defaultdict[str, FieldReport] = defaultdict(FieldReport)
        self.bad: Counter[str] = Counter()
        self.sampled = 0
        self.unsure = 0

    def add(self, records: Sequence[Record]) -> None:
        self.sampled += len(records)
        plans = []
        for record in records:
            try:
                if len(record.value or b"") > self._max_bytes:
                    self.bad["too-large"] += 1
                elif record.value is not None:
                    plans.append(self._masker.plan(self._codec.decode(record.value, record.headers).event))
            except BadInputError as error:
                self.bad[error.reason] += 1
        for plan, failure in zip(plans, self._masker.examine(plans), strict=True):
            if failure:
                self.bad[failure.reason] += 1
            else:
                self.unsure += event_risk(plan) > self._masker.threshold
                self._visit(plan.root, ())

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
            spans, risk, _ = node.detection
            report.treatments["examined"] += 1
            report.labels.update({span.label for span in spans})
            report.unsure += risk > self._masker.threshold
            report.whole_contacts += any(s.label in _JOINABLE and s.end - s.start == len(node.text) for s in spans)
        elif isinstance(node, Whole):
            pseudonym = node.operator is not None and node.operator.kind == "pseudonym"
            report.treatments["pseudonymized" if pseudonym else "masked"] += 1
            report.labels.update([node.label] if node.label else [])
            report.whole_contacts += node.label in _JOINABLE and not pseudonym
        else:
            report.treatments["kept"] += 1

"""An evaluation's summary as tables of text, for the terminal and the HTML report alike."""

from typing import Any, NamedTuple

from maskwire.core.labels import LABELS
from maskwire.evaluation.figures import BY_LANGUAGE, NOTHING

_MEANINGS = {
    "precision": "predicted spans that are exactly right",
    "recall": "true spans found exactly",
    "f1": "their harmonic mean",
    "f1_sure": "f1 without spans that score under 0.5",
    "covered": "personal entities wholly hidden",
    "over_masked": "plain words masked",
    "excused": "plain words masked under an unjudged label",
    "review": "messages held",
    "leak_all": "messages that would leak without review",
    "leak": "published messages that leak",
    "leak_kept": "the same, with context labels kept",
    "risk_capture": "leaks within the riskiest tenth",
}


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(summary: dict[str, Any]) -> list[TextTable]:
    """Gives the overall figures, those by language and by label, and the confusion matrix."""
    overall = [
        [
            name,
            _number(f["value"]),
            "-" if f["value"] is None else " to ".join(map(_number, f["interval"])),
            _MEANINGS[name],
        ]
        for name, f in summary["figures"].items()
    ]
    measures = ["precision", "recall", "f1", "covered"]
    by_label = [[label, str(f["spans"]), *(_number(f[m]) for m in measures)] for label, f in summary["labels"].items()]
    by_language = [
        [language, str(f["messages"]), *(_number(f[name]["value"]) for name in BY_LANGUAGE)]
        for language, f in summary["languages"].items()
    ]
    matrix = summary["confusion"]
    columns = [label for label in (*LABELS, NOTHING) if any(label in row for row in matrix.values())]
    confused = [[label, *(str(row.get(column, "")) for column in columns)] for label, row in matrix.items()]
    title = f"{summary['messages']} messages, threshold {summary['threshold']:.4g}"
    return [
        TextTable(title, ["figure", "value", "95% interval", "share of"], overall),
        TextTable("By language", ["language", "messages", *BY_LANGUAGE], by_language),
        TextTable("By label, exact spans", ["label", "spans", *measures], by_label),
        TextTable("Confusion: true label (rows) and predicted (columns)", ["", *(c[:4] for c in columns)], confused),
    ]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"

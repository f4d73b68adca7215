"""An evaluation as one HTML file that needs nothing else."""

from collections.abc import Collection, Sequence
from html import escape
from typing import Any

from maskwire.core.labels import PERSONAL
from maskwire.evaluation.calibration import Sweep
from maskwire.evaluation.chart import Choice, chart, choices
from maskwire.evaluation.corpus import Entity
from maskwire.evaluation.figures import Judged, curve, shares
from maskwire.evaluation.tables import TextTable, tables
from maskwire.support.intervals import Share

REPORTED_THRESHOLDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_MOST_MESSAGES = 1000
_OUTCOMES = ("messages held", "published messages that leak", "plain words masked")
_LEAKED, _HELD = "Published with personal data readable", "Held for review with personal data readable"
_CONTEXT, _REST = "Only an organization, date or time is readable, which is no leak", "Nothing is readable"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } th, td { padding: .25rem .7rem; border-bottom: 1px solid #dde2e8; text-align: left }
.messages { width: 100%; table-layout: fixed } .messages th:first-child { width: 9rem }
.messages td { vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
mark { background: #d7efdc; border-radius: 3px; padding: 0 2px } mark.differs { background: #ffe9b3 }
mark.readable { background: #ffc9c4 } mark.context { background: #e2e5ea }
mark small { font-size: .65em; margin-left: .3em; color: #49525e }
svg { max-width: 100% } svg text { font-size: 12px; fill: #49525e }
"""


def html_report(model: str, judged: Sequence[Judged], summary: dict[str, Any], swept: Sweep) -> str:
    """Gives the page, with the worst messages first. It holds their raw text."""
    threshold = summary["threshold"]
    points, leak = choices(judged, threshold), shares(judged, threshold)["leak"]
    worst_first = sorted(judged, key=lambda m: (m.guesses == set(m.example.spans), -m.risk))
    sections: dict[str, list[Judged]] = {title: [] for title in (_LEAKED, _HELD, _CONTEXT, _REST)}
    for message in worst_first:
        leaking = _HELD if message.risk > threshold else _LEAKED
        sections[leaking if message.leaks else _CONTEXT if message.readable else _REST].append(message)
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation of {escape(model)}</title><style>{_STYLE}</style>
<h1>Evaluation of {escape(model)}</h1>
<p><strong>{leak.part} of {leak.whole} published messages leak personal data.</strong>
This page holds the messages' raw text. Guard it as you do the data.</p>
<h2>Leak rate against review rate</h2>
<p>A lower <code>unsure.threshold</code> holds more messages for review. The band is the 95% interval.</p>
{chart(curve(judged), points)}
{_table(_review_settings(points, shares(judged, threshold)["over_masked"]))}
{_table(_mask_settings(swept, threshold)) if swept else ""}
{"".join(map(_table, tables(summary)))}
<h2>Messages</h2>
<p><mark>exactly right</mark> <mark class="differs">differs</mark> <mark class="readable">personal, left readable</mark>
<mark class="context">an organization, date or time, left readable</mark></p>
{"".join(_section(title, messages, threshold) for title, messages in sections.items() if messages)}</html>
"""


def _review_settings(points: Sequence[Choice], over_masked: Share) -> TextTable:
    rows = [
        [name, f"unsure.threshold = {threshold!r}", *map(_of, (review, leak, over_masked))]
        for name, threshold, review, leak in points
    ]
    return TextTable("Hold more, or less", ["point", "setting", *_OUTCOMES], rows)


def _mask_settings(swept: Sweep, threshold: float) -> TextTable:
    figures = {mask: shares(judged, threshold) for mask, judged in swept.items()}
    rows = [
        [f"detect.mask_threshold = {mask!r}", *(_of(found[name]) for name in ("review", "leak", "over_masked"))]
        for mask, found in figures.items()
    ]
    return TextTable("Mask more, or less, at the review threshold in use", ["setting", *_OUTCOMES], rows)


def _of(share: Share) -> str:
    return f"{share.value or 0:.1%} ({share.part} of {share.whole})"


def _section(title: str, messages: Sequence[Judged], threshold: float) -> str:
    rows = "".join(_message(message, threshold) for message in messages[:_MOST_MESSAGES])
    count = f"{len(messages)}" + f", of which {_MOST_MESSAGES} are shown" * (len(messages) > _MOST_MESSAGES)
    return f'<h3>{title}: {count}</h3><table class="messages"><tr><th>message<th>true<th>predicted{rows}</table>'


def _table(table: TextTable) -> str:
    rows = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in table.rows)
    return f"<h2>{escape(table.title)}</h2><table><tr>{''.join(f'<th>{escape(h)}' for h in table.header)}{rows}</table>"


def _message(message: Judged, threshold: float) -> str:
    example = message.example
    route = "held" if message.risk > threshold else "published"
    true = _marked(example.text, example.spans, message.predicted, message.readable)
    predicted = _marked(example.text, message.predicted, example.spans, ())
    return f"<tr><td>{escape(example.id)}\nrisk {message.risk:.3f}, {route}<td>{true}<td>{predicted}"


def _marked(text: str, spans: Sequence[Entity], others: Collection[Entity], readable: Collection[Entity]) -> str:
    pieces = []
    position = 0
    for span in spans:
        start, end, label = span
        kind = "same" if span in others else "differs"
        if span in readable:
            kind = "readable" if label in PERSONAL else "context"
        pieces += [
            escape(text[position:start]),
            f'<mark class="{kind}">{escape(text[start:end])}<small>{label}</small></mark>',
        ]
        position = end
    return "".join([*pieces, escape(text[position:])])

"""An evaluation as one HTML file that needs nothing else."""

from collections.abc import Collection, Sequence
from html import escape
from typing import Any

from maskwire.evaluation.corpus import Entity
from maskwire.evaluation.figures import CurvePoint, Judged, curve
from maskwire.evaluation.tables import TextTable, tables

_MOST_MESSAGES = 2000
_WIDTH, _HEIGHT, _MARGIN = 640, 300, 56
_MOST_REVIEW = 0.5
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } th, td { padding: .25rem .7rem; border-bottom: 1px solid #dde2e8; text-align: left }
.messages { width: 100%; table-layout: fixed } .messages th:first-child { width: 9rem }
.messages td { vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
mark { background: #d7efdc; border-radius: 3px; padding: 0 2px } mark.differs { background: #ffe9b3 }
mark.readable { background: #ffc9c4 } mark small { font-size: .65em; margin-left: .3em; color: #49525e }
svg { max-width: 100% } svg text { font-size: 12px; fill: #49525e }
"""


def html_report(model: str, judged: Sequence[Judged], summary: dict[str, Any]) -> str:
    """Gives the page, with the worst messages first. It holds their raw text."""
    worst_first = sorted(judged, key=lambda m: (not m.leaks, m.guesses == set(m.example.spans), -m.risk))
    rows = "".join(_message(message, summary["threshold"]) for message in worst_first[:_MOST_MESSAGES])
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation of {escape(model)}</title><style>{_STYLE}</style>
<h1>Evaluation of {escape(model)}</h1>
<p>This page holds the messages' raw text. Guard it as you do the data.</p>
{"".join(map(_table, tables(summary)))}
<h2>Leak rate against review rate</h2>
<p>The band is the 95% interval, and the dot is the threshold in use.</p>
{_chart(curve(judged), summary)}
<h2>Messages, worst first ({min(len(judged), _MOST_MESSAGES)} of {len(judged)})</h2>
<p><mark>exactly right</mark> <mark class="differs">differs</mark> <mark class="readable">left readable</mark></p>
<table class="messages"><tr><th>message<th>true<th>predicted{rows}</table></html>
"""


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
        kind = "readable" if span in readable else "same" if span in others else "differs"
        pieces += [
            escape(text[position:start]),
            f'<mark class="{kind}">{escape(text[start:end])}<small>{label}</small></mark>',
        ]
        position = end
    return "".join([*pieces, escape(text[position:])])


def _chart(points: Sequence[CurvePoint], summary: dict[str, Any]) -> str:
    review, leak = (summary["figures"][name]["value"] or 0 for name in ("review", "leak"))
    widest = max(_MOST_REVIEW, review)
    shown = [(p.review.value or 0, p.leak) for p in points if (p.review.value or 0) <= widest]
    shown = [*shown[:: len(shown) // 500 + 1], shown[-1]]
    tallest = max(share.interval[1] for _, share in shown)

    def x(share: float) -> float:
        return round(_MARGIN + share / widest * (_WIDTH - 2 * _MARGIN), 1)

    def y(share: float) -> float:
        return round(_HEIGHT - _MARGIN - share / tallest * (_HEIGHT - _MARGIN - 12), 1)

    line = " ".join(f"{x(r)},{y(share.value or 0)}" for r, share in shown)
    band = " ".join(f"{x(r)},{y(s.interval[edge])}" for edge, side in ((0, shown), (1, shown[::-1])) for r, s in side)
    grid = "".join(
        f'<path d="M{x(0)} {y(tallest * step)}H{x(widest)}" stroke="#dde2e8"/>'
        f'<text x="{x(0) - 6}" y="{y(tallest * step) + 4}" text-anchor="end">{tallest * step:.1%}</text>'
        f'<text x="{x(widest * step)}" y="{y(0) + 18}" text-anchor="middle">{widest * step:.0%}</text>'
        for step in (0, 0.2, 0.4, 0.6, 0.8, 1)
    )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" role="img" aria-label="Leak rate against review rate">'
        f'{grid}<polygon points="{band}" fill="#2563b0" opacity=".15"/>'
        f'<polyline points="{line}" fill="none" stroke="#2563b0" stroke-width="2"/>'
        f'<circle cx="{x(review)}" cy="{y(leak)}" r="5" fill="#c2401f"/>'
        f'<text x="{_WIDTH / 2}" y="{y(0) + 40}" text-anchor="middle">messages held for review</text>'
        f'<text transform="translate(10 {y(tallest / 2)}) rotate(-90)" text-anchor="middle">published '
        f"messages that leak</text></svg>"
    )

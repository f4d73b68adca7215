"""The report's curve of leaks against review, and the settings that give the points on it."""

from collections.abc import Sequence
from decimal import ROUND_UP, Context
from typing import NamedTuple

from maskwire.evaluation.figures import CurvePoint, Judged, curve, shares
from maskwire.support.intervals import Share

_WIDTH, _HEIGHT, _MARGIN = 720, 300, 56
_BUDGETS = (0, 0.01, 0.02, 0.05, 0.1, 0.2)
_LEAST_WIDTH = 0.25
_IN_USE = "in use"
# A text that the tagger cannot read has risk 1, and is held whatever the budget.
HIGHEST_THRESHOLD = 0.999


class Choice(NamedTuple):
    """A review threshold with what it gives."""

    name: str
    threshold: float
    review: Share
    leak: Share


def choices(judged: Sequence[Judged], in_use: float) -> list[Choice]:
    """Gives the threshold in use, and a short one for each of some review budgets, from the least review on."""
    points, thresholds = curve(judged), [in_use]
    for budget in _BUDGETS:
        exact = next(point.threshold for point in points if (point.review.value or 0) <= budget)
        thresholds.append(min(float(Context(2, ROUND_UP).create_decimal(repr(exact))), HIGHEST_THRESHOLD))
    by_review: dict[Share, tuple[float, Share]] = {}
    for threshold in thresholds:
        figures = shares(judged, threshold)
        by_review.setdefault(figures["review"], (threshold, figures["leak"]))
    letters = iter("ABCDEFG")
    return [
        Choice(_IN_USE if threshold == in_use else next(letters), threshold, review, leak)
        for review, (threshold, leak) in sorted(by_review.items())
    ]


def chart(points: Sequence[CurvePoint], marked: Sequence[Choice]) -> str:
    """Gives the curve as SVG, with its 95% band."""
    widest = max(_LEAST_WIDTH, *(choice.review.value or 0 for choice in marked))
    shown = [(p.review.value or 0, p.leak) for p in points if (p.review.value or 0) <= widest]
    shown = [*shown[:: len(shown) // 500 + 1], shown[-1]]
    highest = max(share.interval[1] for _, share in shown)
    tallest = next(top for top in (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1) if top >= min(highest, 1))

    def x(share: float | None) -> float:
        return round(_MARGIN + (share or 0) / widest * (_WIDTH - 2 * _MARGIN), 1)

    def y(share: float | None) -> float:
        return round(_HEIGHT - _MARGIN - (share or 0) / tallest * (_HEIGHT - _MARGIN - 24), 1)

    line = " ".join(f"{x(r)},{y(share.value)}" for r, share in shown)
    band = " ".join(f"{x(r)},{y(s.interval[edge])}" for edge, side in ((0, shown), (1, shown[::-1])) for r, s in side)
    grid = "".join(
        f'<path d="M{x(0)} {y(tallest * step)}H{x(widest)}" stroke="#dde2e8"/>'
        f'<text x="{x(0) - 10}" y="{y(tallest * step) + 4}" text-anchor="end">{tallest * step:.1%}</text>'
        f'<text x="{x(widest * step)}" y="{y(0) + 20}" text-anchor="middle">{widest * step:.0%}</text>'
        for step in (0, 0.2, 0.4, 0.6, 0.8, 1)
    )
    dots = ""
    for name, _, review, leak in marked:
        colour, lift = ("#c2401f", 22) if name == _IN_USE else ("#2563b0", 10)
        dots += f'<circle cx="{x(review.value)}" cy="{y(leak.value)}" r="5" fill="{colour}"/>'
        dots += f'<text x="{x(review.value)}" y="{y(leak.value) - lift}">{name}</text>'
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" role="img" aria-label="Leak rate against review rate">'
        f'{grid}<polygon points="{band}" fill="#2563b0" opacity=".15"/>'
        f'<polyline points="{line}" fill="none" stroke="#2563b0" stroke-width="2"/>{dots}'
        f'<text x="{_WIDTH / 2}" y="{y(0) + 42}" text-anchor="middle">messages held for review</text>'
        f'<text transform="translate(10 {y(tallest / 2)}) rotate(-90)" text-anchor="middle">published '
        f"messages that leak</text></svg>"
    )

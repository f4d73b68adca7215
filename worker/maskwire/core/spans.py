"""Spans, and how overlapping ones become one."""

from collections.abc import Iterable
from typing import NamedTuple

from maskwire.core.labels import CONTEXT

MODEL = "model"
# Below this chance of being personal, a word is masked on doubt alone.
DOUBT_BELOW = 0.2


class Span(NamedTuple):
    """An entity at `text[start:end]`, in code points. `source` names the model or rule that found it."""

    start: int
    end: int
    label: str
    score: float = 1.0
    source: str = MODEL

    @property
    def is_doubt(self) -> bool:
        """Whether it is masked only to be safe. Such a span gives way to any other, and is not looked for elsewhere."""
        return self.score < DOUBT_BELOW and self.source == MODEL


def merge(spans: Iterable[Span]) -> list[Span]:
    """Joins overlapping spans, so that no part of any stays readable. The result is in text order."""
    merged: list[Span] = []
    leader = None
    for span in sorted(spans):
        if leader is None or span.start >= merged[-1].end:
            merged.append(span)
            leader = span
        else:
            leader = max(leader, span, key=_claim)
            merged[-1] = leader._replace(start=merged[-1].start, end=max(merged[-1].end, span.end))
    return merged


def _claim(span: Span) -> tuple[bool, bool, bool, bool, int]:
    """Who names a merged span: no doubt, then a personal label, a certain rule, the model, and the longest."""
    from_model = span.source == MODEL
    certain = span.score == 1.0 and not from_model
    return not span.is_doubt, span.label not in CONTEXT, certain, from_model, span.end - span.start


def coverage(spans: Iterable[Span], length: int) -> bytearray:
    """Gives one byte for each character, which is 1 inside a span."""
    covered = bytearray(length)
    for span in spans:
        covered[span.start : span.end] = b"\1" * (span.end - span.start)
    return covered

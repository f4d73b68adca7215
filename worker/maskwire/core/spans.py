"""Spans, and how overlapping ones become one."""

from collections.abc import Iterable
from typing import NamedTuple

from maskwire.core.labels import CONTEXT

MODEL = "model"


class Span(NamedTuple):
    """An entity at `text[start:end]`, in code points. `source` names the model or rule that found it."""

    start: int
    end: int
    label: str
    score: float = 1.0
    source: str = MODEL


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join overlapping spans, so that no part of any stays readable. The result is in text order."""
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


def _claim(span: Span) -> tuple[bool, bool, bool, int]:
    """Who names a merged span: a personal label, then a certain rule, then the model, then the longest."""
    from_model = span.source == MODEL
    return span.label not in CONTEXT, span.score == 1.0 and not from_model, from_model, span.end - span.start


def coverage(spans: Iterable[Span], length: int) -> bytearray:
    """One byte for each character: 1 inside a span."""
    covered = bytearray(length)
    for span in spans:
        covered[span.start : span.end] = b"\1" * (span.end - span.start)
    return covered

"""A verdict, in the form that the pipeline applies. It holds no text."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from pydantic import BaseModel

from maskwire.detect.detector import Detection
from maskwire.detect.risk import DOUBT
from maskwire.detect.spans import Span, coverage, merge
from maskwire.detect.terms import Terms
from maskwire.policy.plan import Kind, Plan
from maskwire.policy.wordings import with_blanks

Row = tuple[int, int, str]
REVIEWER = "reviewer"


class Marks(NamedTuple):
    """For one text, known by its path and digest, since the policy may have changed since it was held.

    `blanks` get the placeholder whatever their label. `cleared` are proposed spans that a reviewer took away.
    """

    path: str
    digest: str
    reviewed: bool
    spans: list[Row]
    added: list[Row]
    cleared: list[Row]
    blanks: list[Row]


class Ruling(BaseModel, frozen=True):
    action: str
    texts: list[Marks]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def apply_ruling(
    ruling: Ruling, plan: Plan, kept: Collection[str], mentions_of: Callable[[Iterable[tuple[str, str]]], Terms]
) -> None:
    """What today's model and rules find is masked too, unless the reviewer cleared it."""
    ruled = {(marks.path, marks.digest): marks for marks in ruling.texts}
    prose = [text for text in plan.texts if text.kind is Kind.PROSE]
    pairs = [(text, ruled.get((text.path.removeprefix("."), text_digest(text.text)))) for text in prose]
    mentions = mentions_of((text.text[a:b], label) for text, marks in pairs if marks for a, b, label in marks.added)
    for text, marks in pairs:
        found, risk, doubtful = text.detection
        cleared = {row[:2] for row in marks.cleared} if marks else set()
        spans = [span for span in found if span[:2] not in cleared or span.source == DOUBT]
        if marks:
            spans += [Span(*row, 1.0, REVIEWER) for row in marks.spans if row[2] not in kept]
        covered = coverage(spans, len(text.text))
        repeats = mentions.find(text.text, 0.0) if mentions else ()
        spans += [s for s in repeats if s.label not in kept and s[:2] not in cleared and 0 in covered[s.start : s.end]]
        blanks = [span for span in found if span.source == DOUBT]
        blanks += [Span(*row, 1.0, DOUBT) for row in marks.blanks] if marks else []
        spans = with_blanks(merge(span for span in spans if span.source != DOUBT), blanks)
        text.detection = Detection(spans, 0.0, []) if marks and marks.reviewed else Detection(spans, risk, doubtful)

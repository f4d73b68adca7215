"""Applies what a reviewer decided to an examined event."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable

from maskwire.core.edits import ReviewEdits, TextEdits
from maskwire.core.spans import Span, coverage, merge
from maskwire.detect.normalize import Normalized
from maskwire.detect.risk import DOUBT
from maskwire.detect.terms import Terms
from maskwire.policy.nodes import Kind, Text
from maskwire.policy.plan import Plan
from maskwire.policy.wordings import with_blanks

REVIEWER = "reviewer"
_UNSEEN = TextEdits("", False, [], [], [], [])


def text_digest(path: str, text: str) -> str:
    """Gives a short hash by which a verdict knows its text without holding it."""
    return hashlib.sha256(json.dumps([path, text]).encode()).hexdigest()[:16]


def apply_edits(
    edits: ReviewEdits, plan: Plan, kept: Collection[str], mentions_of: Callable[[Iterable[tuple[str, str]]], Terms]
) -> None:
    """Changes the plan's spans. What today's model and rules find is masked too, unless the reviewer cleared it."""
    # In order, since the elements of an array share a path and can be equal.
    waiting: defaultdict[str, deque[TextEdits]] = defaultdict(deque)
    for marks in edits.texts:
        waiting[marks.digest].append(marks)
    pairs = []
    for text in plan.texts:
        own = waiting[text_digest(text.path.removeprefix("."), text.text)] if text.kind is Kind.PROSE else None
        pairs.append((text, own.popleft() if own else _UNSEEN))
    mentions = mentions_of((text.text[a:b], label) for text, marks in pairs for a, b, label in marks.added)
    for text, marks in pairs:
        spans = _spans(text, marks, kept, mentions)
        text.detection = text.detection.settled(spans) if marks.reviewed else text.detection._replace(spans=spans)


def _spans(text: Text, marks: TextEdits, kept: Collection[str], mentions: Terms) -> list[Span]:
    found, cleared = text.detection.spans, {row[:2] for row in marks.cleared}
    spans = [span for span in found if span.source != DOUBT and span[:2] not in cleared]
    spans += [Span(*row, 1.0, REVIEWER) for row in marks.spans if row[2] not in kept]
    if mentions:
        covered, normalized = coverage(spans, len(text.text)), Normalized(text.text)
        for span in map(normalized.restore, mentions.find(normalized.text, 0.0)):
            # Masking a part of a field's name or an enum value would break its readers.
            fits = text.kind is Kind.PROSE or span[:2] == (0, len(text.text))
            if fits and span.label not in kept and span[:2] not in cleared and 0 in covered[span.start : span.end]:
                spans.append(span)
    # What a reviewer marks is masked, even under a label that the policy keeps.
    forced = [*marks.blanks, *(row for row in marks.added if row[2] in kept)]
    blanks = [*(span for span in found if span.source == DOUBT), *(Span(*row, 1.0, DOUBT) for row in forced)]
    return with_blanks(merge(spans), blanks)

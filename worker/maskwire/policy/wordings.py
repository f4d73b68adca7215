"""Approved wordings: fixed text that may stay readable, around slots that never do."""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from maskwire.core.spans import Span, merge
from maskwire.detect.risk import DOUBT, UNREADABLE
from maskwire.detect.words import MARKS, UNSPACED
from maskwire.policy.nodes import Kind
from maskwire.policy.plan import Plan

# A slot without a space, such as a link, may be longer.
LONGEST_SLOT, LONGEST_LINK = 120, 2048
FEWEST_FIXED_WORDS = 3
LETTERS = re.compile(rf"(?:[^\W\d_][{MARKS}]*+)++")
_MARK = re.compile(f"[{MARKS}]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SPACE = re.compile(r"\s")
_CODE_LABELS = ("SECRET", "IDENTIFIER", "CARD", "PHONE", "URL", "VALUE", "DATE", "TIME")


@dataclass(frozen=True)
class Wording:
    """`fixed` has one piece more than there are `slots`, which are labels. Only its first and last can be empty."""

    topic: str
    path: str
    fixed: tuple[str, ...] = field(repr=False)
    slots: tuple[str, ...]
    by: str = ""
    at: int = 0

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.topic, self.path, self.fixed]).encode()).hexdigest()[:20]

    @cached_property
    def words(self) -> list[str]:
        """Longest first. A text that matches has each of them as a whole word."""
        return sorted((word for piece in self.fixed for word in LETTERS.findall(piece)), key=len, reverse=True)

    @cached_property
    def is_short(self) -> bool:
        """Whether it has so few words that its slots take only codes, or it would match too much."""
        return sum(map(word_count, self.words)) < FEWEST_FIXED_WORDS

    @property
    def is_specific(self) -> bool:
        if not self.slots:
            return bool(self.fixed[0])
        return not self.is_short or (bool(self.words) and all(label in _CODE_LABELS for label in self.slots))

    def match(self, text: str) -> list[Span] | None:
        """The slots of a text in which everything else equals the fixed text."""
        first, last = self.fixed[0], self.fixed[-1]
        if not self.slots:
            return [] if text == first else None
        position, tail = len(first), len(text) - len(last)
        if not (text.startswith(first) and text.endswith(last)) or _cuts(text, position) or _cuts(text, tail):
            return None
        slots = []
        for label, piece in zip(self.slots, (*self.fixed[1:-1], ""), strict=True):
            end = _find_whole(text, piece, position, tail) if piece else tail
            if end < position or not self._fits(text, position, end):
                return None
            if end > position:
                slots.append(Span(position, end, label, 1.0, DOUBT))
            position = end + len(piece)
        return slots

    def _fits(self, text: str, start: int, end: int) -> bool:
        if end - start > LONGEST_SLOT:
            return end - start <= LONGEST_LINK and not _SPACE.search(text, start, end)
        return not self.is_short or not any(LETTERS.fullmatch(word.strip(".,!?")) for word in text[start:end].split())


def word_count(letters: str) -> int:
    """Gives how many words a run of letters stands for, which is more than one in a script without spaces."""
    return max(1, len(letters) // 2) if _UNSPACED.match(letters) else 1


# A wording's id, with the wording or with None if it was withdrawn.
WordingUpdate = tuple[str, Wording | None]


class Wordings:
    """A lookup's time does not depend on how many wordings there are."""

    def __init__(self) -> None:
        self.by_id: dict[str, Wording] = {}
        self._by_field: dict[tuple[str, str], dict[str, list[Wording]]] = {}

    def update(self, wording_id: str, wording: Wording | None) -> None:
        """Approves the wording, or withdraws the one with this id if it is None."""
        if old := self.by_id.pop(wording_id, None):
            self._bucket(old).remove(old)
        if wording:
            self.by_id[wording_id] = wording
            self._bucket(wording).append(wording)

    def match(self, topic: str, path: str, text: str) -> tuple[Wording, list[Span]] | None:
        """Of several that match, it gives the one with the most fixed text, and the slots of all."""
        if not (by_word := self._by_field.get((topic, path))):
            return None
        candidates = [wording for word in {"", *LETTERS.findall(text)} for wording in by_word.get(word, ())]
        matches = [(wording, slots) for wording in candidates if (slots := wording.match(text)) is not None]
        if not matches:
            return None
        best = max((wording for wording, _ in matches), key=lambda wording: (sum(map(len, wording.fixed)), wording.id))
        return best, merge(slot for _, slots in matches for slot in slots)

    def apply(self, topic: str, plan: Plan) -> None:
        """A text that matches loses its risk, and keeps every span that was found in it."""
        for text in plan.texts if self.by_id else ():
            if text.kind is Kind.PROSE and (match := self.match(topic, text.path.removeprefix("."), text.text)):
                text.detection = text.detection.settled(with_blanks(text.detection.spans, match[1]))

    def _bucket(self, wording: Wording) -> list[Wording]:
        by_word = self._by_field.setdefault((wording.topic, wording.path), {})
        return by_word.setdefault(next(iter(wording.words), ""), [])


def with_blanks(spans: Sequence[Span], blanks: Iterable[Span]) -> list[Span]:
    """Blanks get the placeholder, unless one span holds them whole: other operators can show part of a value.

    `spans` are in text order, and do not overlap.
    """
    uncovered = [blank for blank in blanks if _holder(spans, blank) is None]
    merged = merge([*spans, *uncovered])
    for blank in uncovered:
        if (index := _holder(merged, blank)) is not None:
            label = UNREADABLE if blank.label == UNREADABLE else merged[index].label
            merged[index] = merged[index]._replace(label=label, source=DOUBT)
    return merged


def _holder(spans: Sequence[Span], inner: Span) -> int | None:
    index = bisect_right(spans, inner.start, key=lambda span: span.start) - 1
    return index if index >= 0 and inner.end <= spans[index].end else None


def _cuts(text: str, position: int) -> bool:
    """Whether the position is inside a word or a number, of which a slot would leave a part readable."""
    pair = text[position - 1 : position + 1] if position > 0 else ""
    if len(pair) < 2:
        return False
    is_in_a_word = (pair[0].isalpha() or bool(_MARK.match(pair))) and (pair[1].isalpha() or bool(_MARK.match(pair, 1)))
    return pair.isdecimal() or is_in_a_word


def _find_whole(text: str, piece: str, start: int, end: int) -> int:
    end = min(end, start + LONGEST_LINK + len(piece))
    found = text.find(piece, start, end)
    while found >= 0 and (_cuts(text, found) or _cuts(text, found + len(piece))):
        found = text.find(piece, found + 1, end)
    return found

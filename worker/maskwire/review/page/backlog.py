"""The review queue as it stands: fed with items, verdicts and wordings in any order. Knows nothing of Kafka."""

import threading
from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from maskwire.core.edits import Row
from maskwire.core.spans import coverage
from maskwire.pipeline.formats.items import Item, ItemField
from maskwire.pipeline.formats.verdicts import Change, Verdict
from maskwire.policy.wordings import LETTERS, Wording, Wordings, WordingUpdate
from maskwire.review.page.grouping import Grouper, Pattern
from maskwire.review.page.index import Entry, Index

_WORDS_TO_LOOK_FOR = 4


class _Rest(NamedTuple):
    """What approved wordings leave of an item: a verdict if they clear it, else its riskiest other field."""

    verdict: Verdict | None
    field: ItemField | None


class Proposal(NamedTuple):
    """A group's wording, the texts of those examples that match it, and some of its fixed words with their labels.

    The `doubtful` ones should start as slots. The `masked` ones were found in an example, whatever a reviewer says.
    """

    wording: Wording
    texts: list[str]
    doubtful: dict[str, str]
    masked: dict[str, str]


class Backlog:
    """Safe for several threads."""

    def __init__(self) -> None:
        self.index = Index()
        self._lock = threading.RLock()
        self._wordings = Wordings()
        self._withdrawn = Wordings()
        self._grouper = Grouper()

    def wordings(self) -> dict[str, Wording]:
        with self._lock:
            return dict(self._wordings.by_id)

    def update_wordings(self, updates: Iterable[WordingUpdate]) -> None:
        with self._lock:
            for wording_id, wording in updates:
                # A withdrawn wording's field may be the riskiest of its items again.
                changed = wording or self._wordings.by_id.get(wording_id)
                self._wordings.update(wording_id, wording)
                if changed:
                    self._withdrawn.update(wording_id, None if wording else changed)
                    self.index.flag(self._grouper.word_codes(changed.words[:_WORDS_TO_LOOK_FOR]))

    def add(self, items: Iterable[Item]) -> None:
        with self._lock:
            self.index.add([self._entry(item, self._rest(item)) for item in items if not self.index.first(item)])

    def recheck(self, items: Sequence[Item]) -> list[Verdict]:
        """Verdicts on the items that wordings clear. The others are grouped anew."""
        with self._lock:
            rests = [(item, self._rest(item)) for item in items]
            self.index.add([self._entry(item, rest) for item, rest in rests if not rest.verdict])
        return [rest.verdict for _, rest in rests if rest.verdict]

    def matches(self, item: Item) -> bool:
        """Whether an approved wording matches any of its fields."""
        with self._lock:
            return any(self._wordings.match(item.topic, field.path, field.text) for field in item.fields)

    def propose(self, examples: Sequence[Item], pattern: Pattern | None) -> Proposal | None:
        """What was a slot in a withdrawn wording is doubtful."""
        with self._lock:
            fields = [(item.topic, field) for item in examples if (field := self._rest(item).field)]
            if not fields:
                return None
            proposal = Proposal(self._grouper.wording(*fields[0], pattern), [], {}, {})
            for topic, field in fields:
                if proposal.wording.match(field.text) is None:
                    continue
                withdrawn = self._withdrawn.match(topic, field.path, field.text)
                doubts = [*(span[:3] for span in field.doubtful), *(s[:3] for s in (withdrawn[1] if withdrawn else ()))]
                proposal.texts.append(field.text)
                proposal.doubtful.update(_fixed_words(proposal.wording, field.text, doubts))
                proposal.masked.update(_fixed_words(proposal.wording, field.text, [span[:3] for span in field.spans]))
        return proposal if proposal.texts else None

    def _entry(self, item: Item, rest: _Rest) -> Entry:
        words = {word for field in item.fields for word in LETTERS.findall(field.text)}
        group = self._grouper.place(item.topic, rest.field) if rest.field else None
        return Entry(item, b"".join(self._grouper.word_codes(words)), group, rest.verdict is not None)

    def _rest(self, item: Item) -> _Rest:
        if item.kind == "audit":
            return _Rest(None, None)
        changes, others, by = [], [], ""
        for index, field in enumerate(item.fields):
            if match := self._wordings.match(item.topic, field.path, field.text):
                changes.append(Change(index=index, slots=[slot[:3] for slot in match[1]], wording=match[0].id))
                by = match[0].by
            else:
                others.append(field)
        if changes and 1 - prod(1 - field.risk for field in others) <= item.threshold:
            return _Rest(Verdict.on(item, "wording", by, changes), None)
        return _Rest(None, max(others, key=lambda field: field.risk, default=None))


def _fixed_words(wording: Wording, text: str, spans: Sequence[Row]) -> dict[str, str]:
    """The words of the wording's fixed text that the spans touch, with the span's label."""
    slots = coverage(wording.match(text) or (), len(text))
    words = [word for word in LETTERS.finditer(text) if not slots[word.start()]]
    return {
        word[0]: label for start, end, label in spans for word in words if start < word.end() and word.start() < end
    }

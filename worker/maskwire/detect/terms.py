"""Finds known terms in a text, in a time that does not depend on how many there are."""

import re
from collections.abc import Iterable, Iterator

from maskwire.core.spans import Span
from maskwire.detect.words import SIGNED_REST, fold

_PART = re.compile(rf"[^\W\d_]++{SIGNED_REST}|\d+")
_LONGEST_TERM = 24


def term_parts(term: str) -> list[str]:
    return _PART.findall(term)


class Terms:
    """Terms match as whole runs of letters or digits, whatever their case, accents and punctuation."""

    def __init__(self, source: str, terms: Iterable[tuple[str, str]] = ()) -> None:
        self._source = source
        # A term's beginnings are listed too, with no label, so that a search knows when to go on.
        self._labels: dict[str, str] = {}
        for term, label in terms:
            self.add(term, label)

    def __bool__(self) -> bool:
        return bool(self._labels)

    def add(self, term: str, label: str) -> None:
        key = ""
        for part in term_parts(term)[:_LONGEST_TERM]:
            key += " " + fold(part)
            self._labels.setdefault(key, "")
        if key:
            self._labels[key] = self._labels[key] or label

    def find(self, text: str, score: float) -> Iterator[Span]:
        """The longest term at each word."""
        words = _PART.findall(text.lower()) if text.isascii() else map(fold, _PART.findall(text))
        keys = [" " + word for word in words]
        if self._labels.keys().isdisjoint(keys):
            return
        parts = list(_PART.finditer(text))
        for first, key in enumerate(keys):
            found = None
            last = first
            while (label := self._labels.get(key)) is not None:
                if label:
                    found = Span(parts[first].start(), parts[last].end(), label, score, self._source)
                if (last := last + 1) == len(keys):
                    break
                key += keys[last]
            if found:
                yield found

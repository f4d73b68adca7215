"""Finds known terms in a text, in a time that does not depend on how many there are."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from maskwire.core.spans import Span
from maskwire.detect.words import SIGNED_REST, fold

_PART = re.compile(rf"[^\W\d_]++{SIGNED_REST}|\d+")
_ASCII_PART = re.compile(r"[a-z]+|[0-9]+")
_LONGEST_TERM = 24


def term_parts(term: str) -> list[str]:
    return _PART.findall(term)


def _folded_parts(text: str) -> list[str]:
    return _ASCII_PART.findall(text.lower()) if text.isascii() else list(map(fold, _PART.findall(text)))


@lru_cache(maxsize=4096)
def _key_of(word: str) -> str:
    is_whole = _PART.match(word) and word[-1] in _PART.findall(word)[-1]
    return "".join(" " + part for part in _folded_parts(word)) if is_whole else ""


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
        for part in _folded_parts(term)[:_LONGEST_TERM]:
            key += " " + part
            self._labels.setdefault(key, "")
        if key:
            self._labels[key] = self._labels[key] or label

    def as_a_whole(self, word: str, score: float) -> Span | None:
        """Gives a span if the short string is a term from its first character to its last."""
        label = self._labels and self._labels.get(_key_of(word))
        return Span(0, len(word), label, score, self._source) if label else None

    def find(self, text: str, score: float) -> Iterator[Span]:
        """The longest term at each word."""
        keys = [" " + word for word in _folded_parts(text)]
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

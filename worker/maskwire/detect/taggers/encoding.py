"""The input of Maskwire's own networks: a row of numbers for each word. Model folders depend on every number here."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskwire.detect.taggers.lexicon import Lexicon
from maskwire.detect.taggers.protocol import Integers
from maskwire.detect.words import SPACED_WORD

WINDOW = 128

# A shape is kind * 4 + gap. The gap is what stands before the word or piece.
GLUED, SPACED, NEW_LINE, INSIDE_WORD = range(4)
SYMBOL, LINK, LETTERS, DIGITS = 0, 1, 2, 22
KINDS_PER_CASE = 5
SHAPES = (DIGITS + 17 * 4) * 4

# What a network reads at each step. One that steps by word has more columns after these.
PIECE, SHAPE, LEXICON = range(3)
# A word's row: characters from the end of the word before, its length, its further pieces, then its step.
_ADVANCE, _LENGTH, _FURTHER_PIECES, _STEP = 0, 1, slice(2, 5), 5
_MOST_PIECES = 4
_NO_PIECE = -1
_CACHE_SIZE = 30_000
_LONGEST_CACHED = 40


class Steps(NamedTuple):
    """What one network reads of several texts: its rows, their count in each text, and each word's first row."""

    rows: Integers
    lengths: list[int]
    first_rows: NDArray[np.intp]


class Encoded(NamedTuple):
    """The words of several texts, one text after another, and the count of words in each."""

    words: Integers
    counts: list[int]

    def bounds(self) -> Integers:
        """Gives each word's offsets in its text."""
        reached = np.concatenate([[0], np.cumsum(self.words[:, _ADVANCE])])
        ends = reached[1:] - np.repeat(reached[np.cumsum([0, *self.counts])[:-1]], self.counts)
        return np.stack([ends - self.words[:, _LENGTH], ends], axis=1).astype(np.int32)

    def steps(self, by_word: bool) -> Steps:
        """Gives one step for each word, or one for each of its pieces."""
        if by_word:
            return Steps(self.words[:, _STEP:], self.counts, np.arange(len(self.words)))
        further = self.words[:, _FURTHER_PIECES]
        edges = np.concatenate([[0], np.cumsum(1 + (further != _NO_PIECE).sum(axis=1))])
        rows = np.repeat(self.words[:, _STEP : _STEP + LEXICON + 1], np.diff(edges), axis=0)
        inside = np.ones(len(rows), bool)
        inside[edges[:-1]] = False
        rows[inside, PIECE] = further[further != _NO_PIECE]
        rows[inside, SHAPE] |= INSIDE_WORD
        return Steps(rows, np.diff(edges[np.cumsum([0, *self.counts])]).tolist(), edges[:-1])


class Description(NamedTuple):
    kind: int
    pieces: list[int]
    entry: int
    features: Sequence[int] = ()


class Encoder(ABC):
    """Turns texts into rows, and remembers those of recent words. Each format of model folder has its own."""

    format: int
    hidden_piece: int

    def __init__(self, vocabulary: Sequence[str], lexicon: Lexicon, features: int = 0) -> None:
        self.vocabulary_file = "\n".join(vocabulary).encode()
        self.lexicon = lexicon
        self._columns = _STEP + LEXICON + 1 + features
        self._layout = struct.Struct(f"{self._columns}i")
        self._cached_row = lru_cache(_CACHE_SIZE)(self._row)

    def encode(self, texts: Sequence[str]) -> Encoded:
        rows = [self._encode_text(text) for text in texts]
        words = np.frombuffer(b"".join(rows), np.int32).reshape(-1, self._columns)
        return Encoded(words, [len(text) // self._layout.size for text in rows])

    @abstractmethod
    def describe(self, word: str) -> Description:
        """Gives what the networks are told of one word."""

    def pieces_of(self, lower_case: str) -> list[int]:
        return self.describe(lower_case).pieces

    def _encode_text(self, text: str) -> bytes:
        words = SPACED_WORD.findall(text.rstrip())
        if max(map(len, words), default=0) <= _LONGEST_CACHED:
            return b"".join(map(self._cached_row, words))
        return b"".join([self._cached_row(w) if len(w) <= _LONGEST_CACHED else self._row(w) for w in words])

    def _row(self, spaced: str) -> bytes:
        word = spaced.lstrip()
        gap = NEW_LINE if "\n" in spaced else SPACED if len(spaced) > len(word) else GLUED
        kind, pieces, entry, features = self.describe(word)
        first, *further = first_and_last(pieces, _MOST_PIECES, _NO_PIECE)
        return self._layout.pack(len(spaced), len(word), *further, first, kind * 4 + gap, entry, *features)


def first_and_last(pieces: list[int], count: int, padding: int) -> list[int]:
    """Gives exactly `count` pieces. A word with more loses those before its last."""
    return pieces[: count - 1] + pieces[-1:] if len(pieces) > count else pieces + [padding] * (count - len(pieces))


def kind_of(word: str) -> int:
    """Gives the part of a shape that depends on the word alone."""
    if word.isdigit():
        clock = len(word) in (3, 4) and word[-2:] in ("15", "30", "45")
        form = 1 if word[0] == "0" else 2 if word.endswith("00") else 3 if clock else 0
        return DIGITS + (min(len(word), 17) - 1) * 4 + form
    if not word[0].isalnum():
        return SYMBOL
    if "." in word or "/" in word:
        return LINK
    case = 0 if word.islower() else 1 if word.isupper() else 2 if word.istitle() else 3
    return LETTERS + case * KINDS_PER_CASE + (min(len(word), 4) - 1 if len(word) < 12 else 4)

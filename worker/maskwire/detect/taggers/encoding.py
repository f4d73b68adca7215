"""The input of Maskwire's own networks: word pieces, each with its word's shape and lexicon entry.

Model folders of format 1 depend on every number here.
"""

import struct
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers.models import WordPiece

from maskwire.detect.taggers.protocol import Integers
from maskwire.detect.words import SPACED_WORD

WINDOW = 128
MAX_PIECES_PER_WORD = 4

# A lexicon entry: these bits, plus FREQUENCY times how common the word is (0 to 3).
GIVEN_NAME, SURNAME, CITY, BRAND, FREQUENCY = 1, 2, 4, 8, 16
LEXICON_ENTRIES = 64

# A shape is kind * 4 + gap. The gap is what stands before the piece.
GLUED, SPACED, NEW_LINE, INSIDE_WORD = range(4)
_SYMBOL, _LINK, _LETTERS, _DIGITS = 0, 1, 2, 22
SHAPES = (_DIGITS + 17 * 4) * 4

# The columns of an encoded piece. The last three are set on a word's first piece only.
PIECE, SHAPE, LEXICON, ADVANCE, LENGTH, FAMILIARITY = range(6)
FAMILIAR, UNFAMILIAR = 1, 2
_ROW = struct.Struct("6i")
_CACHE_SIZE = 100_000
_LONGEST_CACHED = 40


def fold(word: str) -> str:
    """Gives a word in lower case without accents, as the vocabulary and the lexicon hold it."""
    word = word.lower()
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


class Lexicon:
    """What is known of a word apart from its context. Holds hashes, not words."""

    def __init__(self, hashes: NDArray[np.uint32], entries: NDArray[np.uint8]) -> None:
        self.hashes = hashes
        self.entries = entries

    @classmethod
    def build(cls, entries: Mapping[str, int]) -> "Lexicon":
        hashes, by_hash = zip(*sorted({zlib.crc32(w.encode()): e for w, e in entries.items()}.items()), strict=True)
        return cls(np.array(hashes, np.uint32), np.array(by_hash, np.uint8))

    def entry(self, folded: str) -> int:
        wanted = np.uint32(zlib.crc32(folded.encode()))
        place = self.hashes.searchsorted(wanted)
        return int(self.entries[place]) if place < len(self.hashes) and self.hashes[place] == wanted else 0


class Encoded(NamedTuple):
    """The pieces of several texts, one text after another."""

    pieces: Integers
    lengths: list[int]

    def words(self) -> tuple[NDArray[np.intp], list[int], Integers]:
        """Each word's first row, the count of words in each text, and each word's offsets in its text."""
        rows = np.flatnonzero(self.pieces[:, LENGTH])
        cuts = np.searchsorted(rows, np.cumsum([0, *self.lengths]))
        counts = np.diff(cuts)
        reached = np.concatenate([[0], np.cumsum(self.pieces[rows, ADVANCE])])
        ends = reached[1:] - np.repeat(reached[cuts[:-1]], counts)
        return rows, counts.tolist(), np.stack([ends - self.pieces[rows, LENGTH], ends], axis=1).astype(np.int32)


class Encoder:
    """Turns texts into a network's input. It remembers the rows of recent words."""

    def __init__(self, vocabulary: Sequence[str], lexicon: Lexicon) -> None:
        self.vocabulary = vocabulary
        self.lexicon = lexicon
        self._pieces = WordPiece({piece: index for index, piece in enumerate(vocabulary)}, unk_token="[UNK]")
        self._cached_rows = lru_cache(_CACHE_SIZE)(self._rows)

    def encode(self, texts: Sequence[str]) -> Encoded:
        rows = [self._encode_text(text) for text in texts]
        pieces = np.frombuffer(b"".join(rows), np.int32).reshape(-1, 6)
        return Encoded(pieces, [len(text) // _ROW.size for text in rows])

    def _encode_text(self, text: str) -> bytes:
        words = SPACED_WORD.findall(text.rstrip())
        return b"".join([self._cached_rows(w) if len(w) <= _LONGEST_CACHED else self._rows(w) for w in words])

    def _rows(self, spaced: str) -> bytes:
        word = spaced.lstrip()
        gap = NEW_LINE if "\n" in spaced else SPACED if len(spaced) > len(word) else GLUED
        kind, pieces, entry, familiarity = self._describe(word)
        rows = _ROW.pack(pieces[0], kind * 4 + gap, entry, len(spaced), len(word), familiarity)
        return rows + b"".join(_ROW.pack(piece, kind * 4 + INSIDE_WORD, entry, 0, 0, 0) for piece in pieces[1:])

    def _describe(self, word: str) -> tuple[int, list[int], int, int]:
        if word.isdigit():
            # The digits of a long number say nothing that its shape does not.
            return _digit_kind(word), [self._pieces.token_to_id(word) or self._pieces.token_to_id("000")], 0, 0
        if len(word) > 1 and not word.isalnum():
            return _LINK, self._split("http"), 0, 0
        folded = fold(word)
        pieces = self._split(folded)
        if not word.isalnum():
            return _SYMBOL, pieces[:1], 0, 0
        entry = self.lexicon.entry(folded)
        familiar = entry >= 2 * FREQUENCY or (len(word) > 3 and (entry >= FREQUENCY or len(pieces) == 1))
        if len(pieces) > MAX_PIECES_PER_WORD:
            pieces[MAX_PIECES_PER_WORD - 1 :] = pieces[-1:]
        # Terse alerts are full of abbreviations such as Avl and TDS, which belong to no language.
        telling = len(word) > 3 or (len(word) == 3 and (familiar or word.islower() or not word.isascii()))
        return _letter_kind(word), pieces, entry, (FAMILIAR if familiar else UNFAMILIAR) if telling else 0

    def _split(self, folded: str) -> list[int]:
        return [token.id for token in self._pieces.tokenize(folded[:60] or "?")]


def _letter_kind(word: str) -> int:
    case = 0 if word.islower() else 1 if word.isupper() else 2 if word.istitle() else 3
    return _LETTERS + case * 5 + (min(len(word), 4) - 1 if len(word) < 12 else 4)


def _digit_kind(digits: str) -> int:
    clock = len(digits) in (3, 4) and digits[-2:] in ("15", "30", "45")
    form = 1 if digits[0] == "0" else 2 if digits.endswith("00") else 3 if clock else 0
    return _DIGITS + (min(len(digits), 17) - 1) * 4 + form

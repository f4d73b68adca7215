"""What a model knows of a word apart from its context: which lists hold it, and how common it is."""

import zlib
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

# An entry: these bits, plus FREQUENCY times how common the word is (0 to 3).
GIVEN_NAME, SURNAME, CITY, BRAND, FREQUENCY = 1, 2, 4, 8, 16
LEXICON_ENTRIES = 64


class Lexicon:
    """Holds hashes of folded words, not the words."""

    def __init__(self, hashes: NDArray[np.uint32], entries: NDArray[np.uint8]) -> None:
        self.hashes = hashes
        self.entries = entries
        # Searching these is several times faster than asking numpy for one number.
        self._hashes, self._entries = hashes.data, entries.data

    @classmethod
    def build(cls, entries: Mapping[str, int]) -> "Lexicon":
        hashes, by_hash = zip(*sorted({zlib.crc32(w.encode()): e for w, e in entries.items()}.items()), strict=True)
        return cls(np.array(hashes, np.uint32), np.array(by_hash, np.uint8))

    def entry(self, folded: str) -> int:
        """Gives a folded word's entry, which is 0 if the word is unknown."""
        wanted = zlib.crc32(folded.encode())
        place = bisect_left(self._hashes, wanted) % len(self._hashes)
        return self._entries[place] if self._hashes[place] == wanted else 0

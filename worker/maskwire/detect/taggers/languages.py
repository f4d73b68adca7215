"""Says which language a text is in, and how likely it is one that the tagger cannot read.

A word's vector is the mean of those of its letter sequences. A small network reads the sum of a text's words.
"""

import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskwire.core.errors import SetupError
from maskwire.core.labels import OTHER_LANGUAGE, UNDETERMINED
from maskwire.detect.taggers.lexicon import FREQUENCY, Lexicon
from maskwire.detect.taggers.protocol import ScoredWord, TokenScores
from maskwire.detect.words import LETTER_RUN, fold

ANY_LANGUAGE = "any"
SEQUENCES = 2**17
# The first rows of the table stand for how common the word is in the model's own languages.
COMMONNESS_ROWS = 4
_ADDRESS_OR_CODE = re.compile(r"[\d@_]|://|www\.|\.com|\.\w\w/")
_FIRST_NON_LATIN = "\u0370"
_LONGEST_WORD = 24
_REMEMBERED_WORDS = 30_000
_WORDS_AT_ONCE = 2000
_LIKELY = 0.5
# Added to the count of words before the sum is divided by it, so that a short text gives a weak signal.
SHORT_TEXT = 2


def telling_words(text: str) -> list[str]:
    """Gives the words that say something of a text's language. Links, handles and codes belong to none."""
    plain = [chunk for chunk in text.split() if chunk.isalpha() or not _ADDRESS_OR_CODE.search(chunk)]
    return LETTER_RUN.findall(" ".join(plain).replace("İ", "i").lower())


def _beside_latin(text: str) -> str:
    """The words in other scripts, if the text has several of those and Latin ones too."""
    if text.isascii():
        return ""
    words = telling_words(text)
    others = [word for word in words if word[0] >= _FIRST_NON_LATIN]
    return " ".join(others) if 1 < len(others) < len(words) else ""


def word_rows(word: str, lexicon: Lexicon) -> list[int]:
    """Gives a word's rows in the table: its commonness, the whole word, then its sequences of one to four letters."""
    marked = f" {word[:_LONGEST_WORD]} "
    parts = [marked, *word[:_LONGEST_WORD]]
    parts += [marked[start : start + size] for size in (2, 3, 4) for start in range(len(marked) - size + 1)]
    hashed = [
        code % (SEQUENCES - COMMONNESS_ROWS) + COMMONNESS_ROWS for code in map(zlib.crc32, map(str.encode, parts))
    ]
    return [lexicon.entry(fold(word)) // FREQUENCY, *hashed]


class LanguageIdentifier:
    """`names` are the languages that it tells apart, and `known` those of them that the tagger reads."""

    def __init__(
        self, weights: Mapping[str, NDArray[Any]], lexicon: Lexicon, names: Sequence[str], known: Collection[str]
    ) -> None:
        if unlisted := sorted(set(known) - {*names, ANY_LANGUAGE}):
            choices = ", ".join(sorted(set(names) - {UNDETERMINED}))
            raise SetupError(f"tagger.languages: {', '.join(unlisted)} is not one of {choices}, or {ANY_LANGUAGE}")
        self._weights = weights
        self._lexicon = lexicon
        self._names = names
        self._readable = np.array([name in (*known, UNDETERMINED) or ANY_LANGUAGE in known for name in names])
        self._vectors: dict[str, bytes] = {}

    def mark(self, texts: Sequence[str], scored: Sequence[list[ScoredWord]]) -> list[TokenScores]:
        """Adds each text's language to its scored words."""
        languages = self._languages(texts)
        # A sentence in another script would be outweighed by a longer one in Latin letters.
        mixed = {index: part for index, text in enumerate(texts) if (part := _beside_latin(text))}
        for index, language in zip(mixed, self._languages(list(mixed.values())), strict=True):
            if language == OTHER_LANGUAGE:
                languages[index] = language
        return list(map(TokenScores, scored, languages))

    def _languages(self, texts: Sequence[str]) -> list[str]:
        if not texts:
            return []
        chances = self.chances(texts)
        foreign = (chances[:, ~self._readable].sum(axis=1) > _LIKELY).tolist()
        likeliest = (chances * self._readable).argmax(axis=1).tolist()
        return [OTHER_LANGUAGE if other else self._names[best] for other, best in zip(foreign, likeliest, strict=True)]

    def chances(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Gives, for each text, the probability of each of `names`."""
        by_text = [telling_words(text) for text in texts]
        counts, width = np.array([len(words) for words in by_text], np.intp), self._weights["table.weight"].shape[1]
        rows = np.frombuffer(self._vectors_of(list(chain.from_iterable(by_text))), np.float32).reshape(-1, width)
        sums = np.zeros((len(texts), width), np.float32)
        sums[counts > 0] = np.add.reduceat(rows, (np.cumsum(counts) - counts)[counts > 0])
        weights = self._weights
        means = sums / (counts[:, None] + SHORT_TEXT).astype(np.float32)
        hidden = means @ weights["hidden.weight"].T + weights["hidden.bias"]
        logits = hidden.clip(min=0) @ weights["head.weight"].T + weights["head.bias"]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds[counts == 0] = np.array(self._names) == UNDETERMINED
        chances: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def _vectors_of(self, words: list[str]) -> bytes:
        """It remembers those of recent words, and works the new ones out together."""
        if len(self._vectors) > _REMEMBERED_WORDS:
            self._vectors.clear()
        new = list(set(words).difference(self._vectors))
        for start in range(0, len(new), _WORDS_AT_ONCE):
            self._learn(new[start : start + _WORDS_AT_ONCE])
        vectors = b"".join(map(self._vectors.__getitem__, words))
        for word in new:
            if len(word) > _LONGEST_WORD:
                del self._vectors[word]
        return vectors

    def _learn(self, words: list[str]) -> None:
        by_word = [word_rows(word[:_LONGEST_WORD], self._lexicon) for word in words]
        rows, counts = np.array(list(chain.from_iterable(by_word))), np.array([len(own) for own in by_word])
        values = self._weights["table.weight"].take(rows, axis=0) * self._weights["table.weight.scale"][rows]
        starts = np.cumsum(counts) - counts
        commonness = values[starts]
        vectors = commonness + (np.add.reduceat(values, starts) - commonness) / np.sqrt(counts - 1)[:, None]
        self._vectors.update(zip(words, map(bytes, vectors.astype(np.float32)), strict=True))

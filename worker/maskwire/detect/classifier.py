"""The small classifiers in `models/classifiers`.

Each adds two opinions: a weight for each named feature, and a small network over the meaning of the words, which lets
it judge words and languages that its training lacked. The meanings are the shipped model's table of word pieces.
"""

import math
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from maskwire.detect.taggers.folder import shipped_model
from maskwire.detect.taggers.protocol import Floats
from maskwire.support.resources import MODELS

CLASSIFIERS = MODELS / "classifiers"
_LONGEST_WORD = 40


class Evidence(NamedTuple):
    """`features` are names with how much each counts. `phrases` are a fixed number of lists of words."""

    features: Mapping[str, float]
    phrases: Sequence[Sequence[str]]

    def meaning(self) -> Floats:
        vectors = [sum(map(_word_vector, words or [""])) / max(len(words), 1) ** 0.5 for words in self.phrases]
        return np.concatenate(vectors, dtype=np.float32)


class Classifier:
    """It holds hashes of the features' names, in order, and a row of int8 weights for each."""

    def __init__(self, name: str) -> None:
        with safe_open(CLASSIFIERS / f"{name}.safetensors", "numpy") as stored:
            self.classes: list[str] = stored.metadata()["classes"].split()
            self.pieces_checksum: str = stored.metadata()["pieces"]
            self._hashes, self._weights, self._scale = map(stored.get_tensor, ("hashes", "weights", "scale"))
            self._hidden, self._hidden_bias, self._head, self._head_bias = (
                stored.get_tensor(name).astype(np.float32) for name in ("hidden", "hidden_bias", "head", "head_bias")
            )

    def chances(self, evidence: Evidence) -> dict[str, float]:
        """Gives the probability of each class. A feature that training never saw counts for nothing."""
        wanted = hashed(evidence.features)
        rows = self._hashes.searchsorted(wanted) % len(self._hashes)
        amounts = np.fromiter(evidence.features.values(), np.float32) * (self._hashes[rows] == wanted)
        hidden = (self._hidden @ evidence.meaning() + self._hidden_bias).clip(min=0)
        logits = amounts @ self._weights[rows] * self._scale + self._head @ hidden + self._head_bias
        odds = np.exp(logits - logits.max())
        return dict(zip(self.classes, (odds / odds.sum()).tolist(), strict=True))

    def leaning(self, features: Iterable[str], against: str) -> float:
        """Gives how far the features alone favour some class over this one."""
        hashes, weights, width = self._hashes.data, self._weights.ravel().data, len(self.classes)
        wanted = [zlib.crc32(name.encode(errors="replace")) for name in features]
        rows = [row for code in wanted if hashes[row := bisect_left(hashes, code) % len(hashes)] == code]
        if not rows:
            return 0.0
        sums = list(map(sum, zip(*[weights[row * width : (row + 1) * width] for row in rows], strict=True)))
        other = sums.pop(self.classes.index(against))
        return float((max(sums) - other) * self._scale.item())


@cache
def classifier(name: str) -> Classifier:
    return Classifier(name)


def hashed(names: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(name.encode(errors="replace")) for name in names], np.uint32)


@lru_cache(maxsize=8192)
def _word_vector(word: str) -> Floats:
    """Of length 2, or 0 for no word."""
    model = shipped_model()
    table, scales = model.pieces["inputs.piece.weight"], model.pieces["inputs.piece.weight.scale"]
    pieces = model.encoder.pieces_of(word[:_LONGEST_WORD].lower()) if word else []
    vector: Floats = scales.take(pieces) @ table.take(pieces, axis=0)
    return vector * np.float32(2 / (math.sqrt(vector @ vector) or 1))

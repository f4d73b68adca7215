"""What a tagger is, and what it says of a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from maskwire.core.labels import CLASSES, OTHER_LANGUAGE, PERSONAL_COLUMNS, UNDETERMINED

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]

# A row of scores holds the probability of each class, then the chance that the word begins an entity.
BEGINS = len(CLASSES)
COLUMNS = BEGINS + 1
_NEGLIGIBLE = 0.001


class ScoredWord(NamedTuple):
    """`personal` is the sum over the personal labels, and `likeliest` the column of the likeliest label."""

    position: int
    start: int
    end: int
    personal: float
    likeliest: int
    scores: list[float]


# Without the checks of `ScoredWord._make`, which cost as much as the rest of a word's handling.
_new_word = partial(tuple.__new__, ScoredWord)


class TokenScores(NamedTuple):
    """The words that may be part of an entity, and the text's language."""

    words: list[ScoredWord]
    language: str = UNDETERMINED

    @property
    def foreign(self) -> bool:
        """Whether the tagger cannot read the text."""
        return self.language == OTHER_LANGUAGE


@dataclass(frozen=True)
class Calibration:
    """How a tagger's probabilities become decisions. Risk is `sigmoid(slope * logit(raw) + intercept)`.

    `mask_thresholds` is by language, and `mask_threshold` for the rest. The probabilities hold in `scripts` only.
    """

    mask_threshold: float = 0.2
    review_threshold: float = 0.2
    risk_slope: float = 1.0
    risk_intercept: float = 0.0
    mask_thresholds: Mapping[str, float] = field(default_factory=dict)
    scripts: Sequence[str] = ("latin",)


class Tagger(Protocol):
    version: str
    device: str
    calibration: Calibration

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        """Scores the words of each normalized text, whatever the other texts are.

        It blocks, serves one thread at a time, and raises whatever its runtime does.
        """


def split_scores(word_counts: Sequence[int], bounds: Integers, scores: Floats) -> list[list[ScoredWord]]:
    """Share out the rows of a batch, one for each word, among its texts."""
    likely = np.flatnonzero(~(scores[:, 0] > 1 - _NEGLIGIBLE))
    rows = scores[likely]
    if not np.isfinite(rows).all():
        raise FloatingPointError("the network gave a score that is not a number")
    personal, likeliest = rows[:, PERSONAL_COLUMNS].sum(axis=1), rows[:, 1:BEGINS].argmax(axis=1) + 1
    columns = (column.tolist() for column in (likely, *bounds[likely].T, personal, likeliest, rows))
    words = list(map(_new_word, zip(*columns, strict=True)))
    cuts = np.searchsorted(likely, np.cumsum([0, *word_counts])).tolist()
    return [words[cuts[text] : cuts[text + 1]] for text in range(len(word_counts))]

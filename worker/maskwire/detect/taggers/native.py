"""Maskwire's own model: the small network reads everything, and the large one joins in where that is unsure."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from maskwire.core.labels import PERSONAL_COLUMNS
from maskwire.detect.taggers.encoding import FAMILIAR, FAMILIARITY, GLUED, LEXICON, SHAPE, UNFAMILIAR, WINDOW, Encoded
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.protocol import COLUMNS, Floats, Integers, TokenScores, split_scores
from maskwire.detect.taggers.windows import TokenBudget, Window, padded_rows, text_windows

_LARGE_SHARE = 0.7
_CONTEXT_DOUBT = 0.1


class Runner(Protocol):
    """One network on one runtime."""

    budget: TokenBudget

    def __call__(self, rows: Integers, lengths: Integers) -> Floats:
        """Scores [batch, length, COLUMNS] for padded pieces [batch, length, 3]."""


class NativeTagger:
    def __init__(
        self, folder: ModelFolder, device: str, open_stage: Callable[[ModelFolder, str], Runner], escalate: float | None
    ) -> None:
        self.device = device
        self.calibration = folder.calibration
        self.windows_read = {"small": 0, "large": 0}
        self._escalate = folder.escalate_threshold if escalate is None else escalate
        self._encoder = folder.encoder()
        stages = ["small"] if self._escalate == math.inf else ["small", "large"]
        self._runners = {stage: open_stage(folder, stage) for stage in stages}
        self.version = folder.version + "-fast" * (len(stages) == 1)

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        encoded = self._encoder.encode(texts)
        first_rows, counts, bounds = encoded.words()
        windows = text_windows(encoded.lengths, WINDOW)
        scores = self._score("small", encoded, windows, np.zeros((len(encoded.pieces), COLUMNS), np.float32))
        doubt = np.zeros(len(scores) + 1)
        doubt[first_rows + 1] = _doubt(scores[first_rows])
        reached = doubt.cumsum().tolist()
        if unsure := [w for w in windows if reached[w.keep_end] - reached[w.keep_start] >= self._escalate]:
            scores += _LARGE_SHARE * (self._score("large", encoded, unsure, scores.copy()) - scores)
        return list(map(TokenScores, split_scores(counts, bounds, scores[first_rows]), _foreign(encoded, scores)))

    def _score(self, stage: str, encoded: Encoded, windows: list[Window], into: Floats) -> Floats:
        runner = self._runners[stage]
        rows = encoded.pieces[:, : LEXICON + 1]
        runner.budget.score(windows, lambda batch: runner(*padded_rows(rows, batch)), into)
        self.windows_read[stage] += len(windows)
        return into


def _doubt(scores: Floats) -> Floats:
    """How far each word is from being surely personal or surely not, and a little for its label."""
    personal = scores[:, PERSONAL_COLUMNS].sum(axis=1)
    doubt: Floats = np.minimum(personal, 1 - personal) + _CONTEXT_DOUBT * (1 - scores[:, :-1].max(axis=1))
    return doubt.clip(min=0)


def _foreign(encoded: Encoded, scores: Floats) -> list[float]:
    """Slang is unfamiliar too, so it takes several such words, and about half of all, to count."""
    pieces, texts = encoded.pieces, len(encoded.lengths)
    text_of_row = np.repeat(np.arange(texts), encoded.lengths)
    # Letters inside a code say nothing about the language, and neither does a name that the network is sure of.
    starts_text = np.diff(text_of_row, prepend=-1) > 0
    weight = ((pieces[:, SHAPE] % 4 != GLUED) | starts_text) * (scores[:, 0] * 10).clip(max=1)
    familiar, unfamiliar = (
        np.bincount(text_of_row, weight * (pieces[:, FAMILIARITY] == kind), texts) for kind in (FAMILIAR, UNFAMILIAR)
    )
    share = unfamiliar / (familiar + unfamiliar + 1)
    foreign: list[float] = (((share - 0.35) / 0.2).clip(0, 1) * (unfamiliar > 2.5)).tolist()
    return foreign

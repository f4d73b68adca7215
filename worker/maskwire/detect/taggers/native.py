"""Maskwire's own model: the small network reads everything, and the large one joins in where that is unsure."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from maskwire.core.labels import PERSONAL_COLUMNS
from maskwire.detect.taggers.encoding import WINDOW, Steps
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.languages import LanguageIdentifier
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS, Floats, Integers, TokenScores, split_scores
from maskwire.detect.taggers.windows import Window, text_windows

_LARGE_SHARE = 0.7
_LEAST = 1e-9
_CONTEXT_DOUBT = 0.1


class Runner(Protocol):
    """One network on one runtime, in this process or another."""

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        """Reads the windows of the rows, and writes the scores of the rows that each keeps to their place in `into`."""


OpenStage = Callable[[ModelFolder, str], Runner]


class NativeTagger:
    def __init__(
        self,
        folder: ModelFolder,
        device: str,
        open_stage: OpenStage,
        escalate: float | None,
        languages: LanguageIdentifier,
    ) -> None:
        self.device = device
        self.calibration = folder.calibration
        self.windows_read = {"small": 0, "large": 0}
        self._escalate = folder.escalate_threshold if escalate is None else escalate
        self._encoder = folder.encoder
        self._languages = languages
        self._small_by_word = folder.format > 1
        # A model's thresholds hold for the mean that it was calibrated with.
        self._pool = _geometric_mean if folder.format > 1 else _arithmetic_mean
        stages = ["small"] if self._escalate == math.inf else ["small", "large"]
        self._runners = {stage: open_stage(folder, stage) for stage in stages}
        self.version = folder.version + "-fast" * (escalate == math.inf) + "-accurate" * (escalate == 0)

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        encoded = self._encoder.encode(texts)
        steps = encoded.steps(self._small_by_word)
        unscored = np.zeros((len(steps.rows), COLUMNS), np.float32)
        scores = self._score("small", steps, text_windows(steps.lengths, WINDOW), unscored)
        if "large" in self._runners:
            scores = self._pool(scores, self._second_opinion(encoded.steps(by_word=False), scores))
        return self._languages.mark(texts, split_scores(encoded.counts, encoded.bounds(), scores))

    def _second_opinion(self, steps: Steps, scores: Floats) -> Floats:
        """The large network's scores in the windows that hold enough doubt, and `scores` elsewhere."""
        doubt = np.zeros(len(steps.rows) + 1)
        doubt[steps.first_rows + 1] = _doubt(scores)
        reached = doubt.cumsum().tolist()
        windows = text_windows(steps.lengths, WINDOW)
        unsure = [w for w in windows if reached[w.keep_end] - reached[w.keep_start] >= self._escalate]
        by_step = np.zeros((len(steps.rows), COLUMNS), np.float32)
        by_step[steps.first_rows] = scores
        return self._score("large", steps, unsure, by_step)

    def _score(self, stage: str, steps: Steps, windows: list[Window], into: Floats) -> Floats:
        if windows:
            self._runners[stage].score(steps.rows, windows, into)
        self.windows_read[stage] += len(windows)
        return into[steps.first_rows]


def _arithmetic_mean(small: Floats, large: Floats) -> Floats:
    mean: Floats = small + _LARGE_SHARE * (large - small)
    return mean


def _geometric_mean(small: Floats, large: Floats) -> Floats:
    """Either network can clear a word that the other has a slight doubt about, which leaves room for real doubts."""
    mean, differ = _arithmetic_mean(small, large), (small != large).any(axis=1)
    classes = (small[differ, :BEGINS] + _LEAST) ** (1 - _LARGE_SHARE) * (
        large[differ, :BEGINS] + _LEAST
    ) ** _LARGE_SHARE
    mean[differ, :BEGINS] = classes / classes.sum(axis=1, keepdims=True)
    return mean


def _doubt(scores: Floats) -> Floats:
    """How far each word is from being surely personal or surely not, and a little for its label."""
    personal = scores[:, PERSONAL_COLUMNS].sum(axis=1)
    doubt: Floats = np.minimum(personal, 1 - personal) + _CONTEXT_DOUBT * (1 - scores[:, :-1].max(axis=1))
    return doubt.clip(min=0)

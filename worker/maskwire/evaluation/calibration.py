"""Chooses thresholds, and fits a model's risk, on labelled messages."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from maskwire.core.errors import MaskwireError
from maskwire.detect.taggers.protocol import Tagger, TokenScores
from maskwire.evaluation.corpus import Example
from maskwire.evaluation.figures import CurvePoint, Judged, curve, judge_all, shares
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.support.intervals import Z

# With fewer events than this, a share is known to no better than a factor of two.
FEWEST_EVENTS = 10
_MOST_USEFUL_REVIEW = 0.5
MASK_THRESHOLDS = (0.002, 0.003, 0.005, 0.007, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2)
# The same messages, judged at each mask threshold.
Sweep = Mapping[float, Sequence[Judged]]


class UnsupportedError(MaskwireError):
    """The sample cannot support what was asked of it."""


class RememberingTagger:
    """Tags each text once, however many thresholds are tried on it."""

    def __init__(self, tagger: Tagger) -> None:
        self.version, self.device, self.calibration = tagger.version, tagger.device, tagger.calibration
        self._tagger = tagger
        self._scores: dict[str, TokenScores] = {}

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._scores]:
            self._scores.update(zip(new, self._tagger.tag(new), strict=True))
        return [self._scores[text] for text in texts]


def sweep(
    settings: Settings, tagger: Tagger, examples: Sequence[Example], thresholds: Sequence[float] = MASK_THRESHOLDS
) -> Sweep:
    """Judges the examples at each mask threshold. Blocks, and raises as `judge_all` does."""
    tagger = RememberingTagger(tagger)
    judged = {}
    for threshold in thresholds:
        detect = settings.detect.model_copy(update={"mask_threshold": threshold})
        judged[threshold] = judge_all(Masker(settings.model_copy(update={"detect": detect}), tagger, b""), examples)
    return judged


def for_over_masking(judged: Sweep, budget: float) -> float:
    """Gives the lowest mask threshold that masks no more than `budget` of plain words. Raises UnsupportedError."""
    masked = {threshold: shares(messages, 1)["over_masked"] for threshold, messages in judged.items()}
    if (words := masked[max(masked)].whole) * budget < FEWEST_EVENTS:
        raise UnsupportedError(
            f"the sample is too small to support an over-masking budget of {budget:.2%}: "
            f"it has {words} plain words, and that takes {math.ceil(FEWEST_EVENTS / budget)}"
        )
    if within := [threshold for threshold, share in masked.items() if (share.value or 0) <= budget]:
        return min(within)
    raise UnsupportedError(
        f"no threshold masks as few as {budget:.2%} of plain words: the least is {masked[max(masked)].value:.2%}. "
        "Fine-tune the model, or put the words that it masks on detect.allow"
    )


def both_for_leak_rate(judged: Sweep, wanted: float, review_budget: float) -> tuple[float, CurvePoint]:
    """Gives the highest mask threshold that reaches the leak rate within the review budget, with its review threshold.

    If none does, it gives the pair that needs the least review. Raises UnsupportedError.
    """
    reaching = {}
    for threshold, messages in judged.items():
        with suppress(UnsupportedError):
            reaching[threshold] = for_leak_rate(messages, wanted)
    if not reaching:
        return min(judged), for_leak_rate(judged[min(judged)], wanted)
    best = min(reaching, key=lambda threshold: (max(reaching[threshold].review.value or 0, review_budget), -threshold))
    return best, reaching[best]


def for_leak_rate(judged: Sequence[Judged], wanted: float) -> CurvePoint:
    """Gives the least review under which the leak rate's 95% interval is within `wanted`. Raises UnsupportedError."""
    fewest = math.ceil(Z**2 * (1 - wanted) / wanted)
    points = [point for point in curve(judged) if (point.review.value or 0) <= _MOST_USEFUL_REVIEW]
    if supported := [point for point in points if point.leak.interval[1] <= wanted]:
        return supported[-1]
    best = min(points, key=lambda point: point.leak.value or 0)
    if len(judged) < fewest or (best.leak.value or 0) < wanted:
        raise UnsupportedError(
            f"the sample is too small to support a leak rate of {wanted:.2%}: its {len(judged)} "
            f"messages show no better "
            f"than {min(point.leak.interval[1] for point in points):.2%}. That takes {fewest} published messages "
            "if none leaks, and more for each that does"
        )
    raise UnsupportedError(
        f"no threshold reaches a leak rate of {wanted:.2%}: with up to half of the messages held, the lowest is "
        f"{best.leak.value:.2%}. Fine-tune the model"
    )


def for_review_budget(judged: Sequence[Judged], budget: float) -> CurvePoint:
    """Gives the lowest threshold that holds no more than `budget` of the sample. Raises UnsupportedError."""
    if len(judged) * budget < FEWEST_EVENTS:
        raise UnsupportedError(
            f"the sample is too small to support a review budget of {budget:.2%}: "
            f"it has {len(judged)} messages, and that takes {math.ceil(FEWEST_EVENTS / budget)}"
        )
    return next(point for point in curve(judged) if (point.review.value or 0) <= budget)


def fit_logistic(risks: Sequence[float], leaks: Sequence[bool]) -> tuple[float, float]:
    """Gives the slope and intercept of Platt scaling, drawn gently towards leaving the risk as it is."""
    chance = np.clip(risks, 1e-4, 1)
    usable = chance < 0.999
    features = np.stack([np.log(chance[usable] / (1 - chance[usable])), np.ones(usable.sum())], axis=1)
    unchanged = np.array([1.0, 0.0])
    weights = np.zeros(2)
    for _ in range(50):
        predicted = 1 / (1 + np.exp(-features @ weights))
        gradient = features.T @ (predicted - np.array(leaks)[usable]) + weights - unchanged
        curvature = (features.T * predicted * (1 - predicted)) @ features + np.eye(2)
        weights -= np.linalg.solve(curvature, gradient)
    return max(float(weights[0]), 0.1), float(weights[1])

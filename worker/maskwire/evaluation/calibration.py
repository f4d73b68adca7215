"""Chooses thresholds, and fits a model's risk, on labelled messages."""

import math
from collections.abc import Sequence

import numpy as np

from maskwire.core.errors import MaskwireError
from maskwire.evaluation.figures import CurvePoint, Judged, curve
from maskwire.support.intervals import Z

# With fewer events than this, a share is known to no better than a factor of two.
FEWEST_EVENTS = 10
_MOST_USEFUL_REVIEW = 0.5


class UnsupportedError(MaskwireError):
    """The sample cannot support what was asked of it."""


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
        f"{best.leak.value:.2%}. Fine-tune the model, or lower detect.mask_threshold"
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

"""Chooses thresholds, and fits a model's risk, on labelled messages."""

import dataclasses
import json
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from maskwire.detect.risk import calibrated
from maskwire.detect.taggers.folder import MANIFEST
from maskwire.detect.taggers.loading import load_tagger
from maskwire.detect.taggers.protocol import Calibration
from maskwire.errors import MaskwireError
from maskwire.intervals import Z
from maskwire.policy.masker import Masker
from maskwire.settings.model import Settings
from maskwire.training.corpus import Example
from maskwire.training.evaluation import CurvePoint, Judged, curve, judge_all
from maskwire.training.recipe import Decisions

log = logging.getLogger(__name__)
# With fewer events than this, a share is known to no better than a factor of two.
_FEWEST_EVENTS = 10
_MOST_USEFUL_REVIEW = 0.5


class UnsupportedError(MaskwireError):
    """The sample cannot support what was asked of it."""


def for_leak_rate(judged: Sequence[Judged], wanted: float) -> CurvePoint:
    """The least review under which the whole 95% interval of the leak rate is within `wanted`."""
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
    """The lowest threshold that holds no more than `budget` of the sample."""
    if len(judged) * budget < _FEWEST_EVENTS:
        raise UnsupportedError(
            f"the sample is too small to support a review budget of {budget:.2%}: "
            f"it has {len(judged)} messages, and that takes {math.ceil(_FEWEST_EVENTS / budget)}"
        )
    return next(point for point in curve(judged) if (point.review.value or 0) <= budget)


def calibrate_folder(folder: Path, held_out: Mapping[str, Sequence[Example]], decisions: Decisions) -> None:
    """Fit the risk to the held-out sets, and set the threshold so that none of them is over the review budget."""
    settings = Settings(model=str(folder), device="cpu")
    tagger = load_tagger(settings)
    inherited = dataclasses.replace(tagger.calibration, mask_threshold=decisions.mask_threshold)
    tagger.calibration = Calibration(mask_threshold=decisions.mask_threshold)
    masker = Masker(settings, settings, tagger, b"")
    sets = [judge_all(masker, examples) for examples in held_out.values()]
    judged = [message for messages in sets for message in messages]
    large_sets = [messages for messages in sets if len(messages) * decisions.review_budget >= _FEWEST_EVENTS]
    fitted = inherited
    if large_sets and sum(message.leaks for message in judged) >= _FEWEST_EVENTS:
        slope, intercept = fit_logistic([m.risk for m in judged], [m.leaks for m in judged])
        fitted = Calibration(decisions.mask_threshold, 0, round(slope, 4), round(intercept, 4))
        raw = max(for_review_budget(messages, decisions.review_budget).threshold for messages in large_sets)
        # A text that the model cannot read has risk 1, and must be held whatever the budget.
        fitted = dataclasses.replace(fitted, review_threshold=round(min(calibrated(raw, fitted), 0.9), 4))
    else:
        log.warning("too few held-out messages or leaks to fit the risk; run maskwire calibrate on a larger sample")
    manifest = json.loads((folder / MANIFEST).read_bytes()) | {"calibration": dataclasses.asdict(fitted)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def fit_logistic(risks: Sequence[float], leaks: Sequence[bool]) -> tuple[float, float]:
    """Platt scaling by Newton's method, drawn gently towards leaving the risk as it is."""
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

"""Fits the thresholds and the risk of a model that has just been trained, and writes them into its manifest."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from maskwire.core.labels import OTHER_LANGUAGE
from maskwire.detect.risk import calibrated
from maskwire.detect.taggers.folder import MANIFEST, ModelFolder
from maskwire.detect.taggers.loading import load_tagger
from maskwire.detect.taggers.protocol import Calibration
from maskwire.evaluation.calibration import (
    FEWEST_EVENTS,
    RememberingTagger,
    Sweep,
    UnsupportedError,
    fit_logistic,
    for_over_masking,
    for_review_budget,
    sweep,
)
from maskwire.evaluation.corpus import Example
from maskwire.evaluation.figures import Judged, judge_all
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.training.native.export import write_manifest
from maskwire.training.recipe import Decisions

log = logging.getLogger(__name__)
# What is more likely to leak than not is held, whatever the budget.
_HIGHEST_REVIEW_THRESHOLD = 0.5


def calibrate_folder(folder: Path, held_out: Mapping[str, Sequence[Example]], decisions: Decisions) -> None:
    """What the held-out messages are too few for stays as the model had it."""
    settings = Settings(model=str(folder), device="cpu")
    tagger = RememberingTagger(load_tagger(settings))
    examples = [example for examples in held_out.values() for example in examples]
    fitted = tagger.calibration
    if decisions.mask_threshold:
        fitted = dataclasses.replace(fitted, mask_threshold=decisions.mask_threshold, mask_thresholds={})
    if decisions.over_masking_budget and examples:
        budgets = dict.fromkeys(ModelFolder(folder).languages, decisions.over_masking_budget)
        fitted = _with_mask_thresholds(
            fitted, sweep(settings, tagger, examples), budgets | decisions.over_masking_budgets
        )
    tagger.calibration = dataclasses.replace(fitted, risk_slope=1.0, risk_intercept=0.0)
    judged = [m for m in judge_all(Masker(settings, tagger, b""), examples) if m.language != OTHER_LANGUAGE]
    if len(judged) * decisions.review_budget >= FEWEST_EVENTS <= sum(message.leaks for message in judged):
        fitted = _with_risk(fitted, judged, decisions.review_budget)
    else:
        log.warning("too few held-out messages or leaks to fit the risk; run maskwire calibrate on a larger sample")
    write_manifest(folder, json.loads((folder / MANIFEST).read_bytes()), fitted)


def _with_mask_thresholds(calibration: Calibration, tried: Sweep, budgets: Mapping[str, float]) -> Calibration:
    """A text whose language cannot be told is mostly a name, and gets the lowest of the languages' thresholds."""
    thresholds = dict(calibration.mask_thresholds)
    for language, budget in budgets.items():
        own = {threshold: [m for m in messages if m.language == language] for threshold, messages in tried.items()}
        with suppress(UnsupportedError):
            thresholds[language] = for_over_masking(own, budget)
    lowest = min(thresholds.values(), default=calibration.mask_threshold)
    return dataclasses.replace(calibration, mask_threshold=lowest, mask_thresholds=thresholds)


def _with_risk(calibration: Calibration, judged: Sequence[Judged], review_budget: float) -> Calibration:
    slope, intercept = fit_logistic([message.risk for message in judged], [message.leaks for message in judged])
    fitted = dataclasses.replace(calibration, risk_slope=round(slope, 4), risk_intercept=round(intercept, 4))
    threshold = calibrated(for_review_budget(judged, review_budget).threshold, fitted)
    return dataclasses.replace(fitted, review_threshold=round(min(threshold, _HIGHEST_REVIEW_THRESHOLD), 4))

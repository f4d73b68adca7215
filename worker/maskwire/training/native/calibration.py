"""Fits the risk of a model that has just been trained, and writes it into the manifest."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from maskwire.detect.risk import calibrated
from maskwire.detect.taggers.folder import MANIFEST
from maskwire.detect.taggers.loading import load_tagger
from maskwire.detect.taggers.protocol import Calibration
from maskwire.evaluation.calibration import FEWEST_EVENTS, fit_logistic, for_review_budget
from maskwire.evaluation.corpus import Example
from maskwire.evaluation.figures import judge_all
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.training.recipe import Decisions

log = logging.getLogger(__name__)


def calibrate_folder(folder: Path, held_out: Mapping[str, Sequence[Example]], decisions: Decisions) -> None:
    """Fit the risk to the held-out sets, and set the threshold so that none of them is over the review budget."""
    settings = Settings(model=str(folder), device="cpu")
    tagger = load_tagger(settings)
    inherited = dataclasses.replace(tagger.calibration, mask_threshold=decisions.mask_threshold)
    tagger.calibration = Calibration(mask_threshold=decisions.mask_threshold)
    masker = Masker(settings, tagger, b"")
    sets = [judge_all(masker, examples) for examples in held_out.values()]
    judged = [message for messages in sets for message in messages]
    large_sets = [messages for messages in sets if len(messages) * decisions.review_budget >= FEWEST_EVENTS]
    fitted = inherited
    if large_sets and sum(message.leaks for message in judged) >= FEWEST_EVENTS:
        slope, intercept = fit_logistic([m.risk for m in judged], [m.leaks for m in judged])
        fitted = Calibration(decisions.mask_threshold, 0, round(slope, 4), round(intercept, 4))
        raw = max(for_review_budget(messages, decisions.review_budget).threshold for messages in large_sets)
        # A text that the model cannot read has risk 1, and must be held whatever the budget.
        fitted = dataclasses.replace(fitted, review_threshold=round(min(calibrated(raw, fitted), 0.9), 4))
    else:
        log.warning("too few held-out messages or leaks to fit the risk; run maskwire calibrate on a larger sample")
    manifest = json.loads((folder / MANIFEST).read_bytes()) | {"calibration": dataclasses.asdict(fitted)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")

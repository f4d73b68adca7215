"""Trains one of Maskwire's own models, stage by stage, and writes its folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import torch

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.folder import shipped_model
from maskwire.training.loop import fit
from maskwire.training.mixture import Mixture
from maskwire.training.native.calibration import calibrate_folder
from maskwire.training.native.export import quantized, write_model
from maskwire.training.native.identifier import identifier_stage
from maskwire.training.native.pretrained import starting_model
from maskwire.training.native.two_stage import large_stage, small_stage
from maskwire.training.recipe import LargeSchedule, Recipe, SmallSchedule


class Folders(NamedTuple):
    data: Path | None
    checkpoints: Path
    output: Path


def train_native(
    recipe: Recipe, large: LargeSchedule, small: SmallSchedule, folders: Folders, device: torch.device
) -> None:
    """A fine-tuned model keeps its format and vocabulary, and its language identifier unless the recipe has one."""
    seed, checkpoints = recipe.seed, folders.checkpoints
    mixture = Mixture(recipe, folders.data)
    torch.manual_seed(seed)
    start = (seed, recipe.start_from, mixture.fingerprint())
    model = starting_model(recipe.start_from, mixture, large, small)
    if not (recipe.identifier or model.identifier):
        _check_identifiable(model.languages)
    fit(large_stage(model, mixture, large, device), seed, checkpoints, _fingerprint(start, large))
    fit(small_stage(model, mixture, small, device), seed, checkpoints, _fingerprint(start, large, small))
    if recipe.identifier:
        identifier, stage = identifier_stage(mixture, model.encoder.lexicon, recipe.identifier, folders.data, seed)
        fit(stage, seed, checkpoints, _fingerprint(start, recipe.identifier))
        model.identifier = (identifier.names, quantized(identifier))
    if recipe.decisions.escalate_threshold is not None:
        model.escalate_threshold = recipe.decisions.escalate_threshold
    write_model(model, folders.output)
    calibrate_folder(folders.output, mixture.held_out, recipe.decisions)


def _check_identifiable(languages: list[str]) -> None:
    if unknown := sorted(set(languages) - set(shipped_model().identified_languages)):
        raise SetupError(
            f'the shipped identifier does not know the language {unknown[0]}; change the messages\' "lang" to a '
            "two-letter code that it knows, or add [identifier] to the recipe"
        )


def _fingerprint(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()

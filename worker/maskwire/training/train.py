"""Runs a recipe from start to finish."""

import hashlib
import shutil
from pathlib import Path

import torch

from maskwire.core.errors import SetupError
from maskwire.training.loop import fit
from maskwire.training.mixture import Mixture
from maskwire.training.native.calibration import calibrate_folder
from maskwire.training.native.export import write_model
from maskwire.training.native.pretrained import starting_model
from maskwire.training.native.two_stage import large_stage, small_stage
from maskwire.training.recipe import Recipe


def train(
    recipe: Recipe,
    data: Path | None,
    output: Path,
    device: str,
    keep_checkpoints: bool = False,
    *,
    validation: Path | None = None,
    unlabelled: Path | None = None,
) -> None:
    """Writes the model to `output`. Run again after an interruption, it goes on from its last checkpoint."""
    checkpoints = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    if validation and not recipe.flair:
        raise SetupError("--validation is for recipes with a [flair] section")
    if unlabelled and not (recipe.flair and recipe.flair.domain_names()):
        raise SetupError("--unlabelled is for recipes with domain embeddings")
    if recipe.large and recipe.small:
        mixture = Mixture(recipe, data)
        torch.manual_seed(recipe.seed)
        start = (recipe.seed, recipe.start_from, mixture.fingerprint())
        model = starting_model(recipe.start_from, mixture, recipe.small)
        large = large_stage(model, mixture, recipe.large, torch.device(device))
        fit(large, recipe.seed, checkpoints, _fingerprint(start, recipe.large))
        small = small_stage(model, mixture, recipe.small, torch.device(device))
        fit(small, recipe.seed, checkpoints, _fingerprint(start, recipe.large, recipe.small))
        write_model(model, recipe.decisions.escalate_threshold, output)
        calibrate_folder(output, mixture.held_out, recipe.decisions)
    elif recipe.flair:
        from maskwire.training.flair.train import Files, train_flair

        train_flair(recipe, recipe.flair, Files(data, validation, unlabelled, checkpoints, output), device)
    if not keep_checkpoints:
        shutil.rmtree(checkpoints)


def _fingerprint(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()

"""Runs a recipe from start to finish."""

import shutil
from pathlib import Path

import torch

from maskwire.core.errors import SetupError
from maskwire.training.native.train import Folders, train_native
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
        train_native(recipe, recipe.large, recipe.small, Folders(data, checkpoints, output), torch.device(device))
    elif recipe.flair:
        from maskwire.training.flair.train import Files, train_flair

        train_flair(recipe, recipe.flair, Files(data, validation, unlabelled, checkpoints, output), device)
    if not keep_checkpoints:
        shutil.rmtree(checkpoints)

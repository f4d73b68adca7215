"""Runs a recipe that has a `[flair]` section."""

import logging
from pathlib import Path
from typing import NamedTuple

from maskwire.core.errors import SetupError
from maskwire.core.labels import LABELS
from maskwire.detect.taggers.simplify import Simplifier
from maskwire.evaluation.corpus import Example, read_corpus
from maskwire.training.flair.domain import domain_file, read_messages
from maskwire.training.flair.network import build_tagger, save_tagger, use_device
from maskwire.training.flair.passages import passages_of
from maskwire.training.flair.trainer import fit_tagger
from maskwire.training.mixture import Mixture
from maskwire.training.recipe import FlairNetwork, Recipe

log = logging.getLogger(__name__)


class Files(NamedTuple):
    data: Path | None
    validation: Path | None
    unlabelled: Path | None
    checkpoints: Path
    output: Path


def train_flair(recipe: Recipe, settings: FlairNetwork, files: Files, device: str) -> None:
    use_device(device)
    if files.validation:
        whole = tuple(source.model_copy(update={"held_out": 0.0}) for source in recipe.sources)
        mixture = Mixture(recipe.model_copy(update={"sources": whole}), files.data)
        validation = passages_of(read_corpus(files.validation, recipe.label_map))
    else:
        mixture = Mixture(recipe, files.data)
        validation = passages_of(example for examples in mixture.held_out.values() for example in examples)
    if not any(passage.entities for passage in validation):
        log.warning("no validation message has an entity, so training will not stop early")

    if not (training := passages_of(mixture.epoch())):
        raise SetupError("the training messages hold no words")
    settings = _with_domain_models(recipe, settings, mixture, files)
    tagger = build_tagger(settings, LABELS, training, recipe.seed)
    fit_tagger(tagger, settings, training, validation, recipe.seed, files.checkpoints)
    save_tagger(tagger, files.output)


def _with_domain_models(recipe: Recipe, settings: FlairNetwork, mixture: Mixture, files: Files) -> FlairNetwork:
    if not (names := settings.domain_names()):
        return settings
    messages = [Example("", text) for text in read_messages(files.unlabelled)] if files.unlabelled else []
    messages += [example for example in mixture.texts() if not example.labelled]
    if not messages:
        raise SetupError("this recipe learns embeddings from your own messages, and needs --unlabelled")
    simplify = Simplifier(settings.lowercase, settings.expand_contractions)
    texts = [simplify(passage.words).tokens for passage in passages_of(messages)]
    return settings.with_weights(
        {name: str(domain_file(name, texts, recipe.domain, recipe.seed, files.checkpoints)) for name in names}
    )

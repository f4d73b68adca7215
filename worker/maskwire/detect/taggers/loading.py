"""Finds out what kind of model a name means, and loads it."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.devices import choose_device, usable_threads
from maskwire.detect.taggers.folder import MANIFEST, ModelFolder, shipped_model
from maskwire.detect.taggers.languages import LanguageIdentifier
from maskwire.detect.taggers.native import NativeTagger, OpenStage
from maskwire.detect.taggers.protocol import Tagger
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.support.extras import needs_extra

log = logging.getLogger(__name__)
FLAIR_FILE = "flair-model.pt"
_ESCALATE_THRESHOLDS = {"fast": math.inf, "accurate": 0.0}


def load_tagger(settings: Settings, default_threads: int | None = None) -> Tagger:
    """Loads the model that the settings name, which takes seconds and may download it. Raises SetupError."""
    threads, device = settings.tagger.threads or default_threads, choose_device(settings.device)
    if folder := own_model(settings.model):
        tagger: Tagger = native_tagger(folder, settings, device, _runner(device, threads or 1, settings.tagger))
    else:
        tagger = _other_tagger(settings.model, device, threads or usable_threads(), settings.tagger, settings.profile)
    log.info("tagging with model %s on device %s", tagger.version, tagger.device)
    return tagger


def own_model(model: str) -> ModelFolder | None:
    """Gives the folder, if the name means one of Maskwire's own models. Raises SetupError."""
    path = Path(model).expanduser()
    return shipped_model() if model == "default" else ModelFolder(path) if (path / MANIFEST).exists() else None


def native_tagger(folder: ModelFolder, settings: Settings, device: str, open_stage: OpenStage) -> NativeTagger:
    escalate = _ESCALATE_THRESHOLDS.get(settings.profile, settings.tagger.escalate_threshold)
    languages = language_identifier(folder, settings.tagger.languages or folder.languages)
    return NativeTagger(folder, device, open_stage, escalate, languages)


def _other_tagger(model: str, device: str, threads: int, settings: TaggerSettings, profile: str) -> Tagger:
    path = Path(model).expanduser()
    if profile != "default":
        raise SetupError(f"the {profile} profile needs one of Maskwire's two-stage models, which {model} is not")
    if not path.exists() and (path.is_absolute() or model.startswith((".", "~")) or path.suffix == ".pt"):
        raise SetupError(f"there is no model at {model}")
    flair_file = next(
        (path / name for name in (FLAIR_FILE, "best-model.pt", "final-model.pt") if (path / name).exists()), path
    )
    is_flair = flair_file.is_file() or model.startswith(("flair:", "flair/"))
    languages = language_identifier(None, settings.languages or ["en"])
    with needs_extra("flair" if is_flair else "gpu", f"the model {model}"):
        import torch

        torch.set_num_threads(threads)
        if is_flair:
            from maskwire.detect.taggers.flair_tagger import FlairTagger

            name = str(flair_file) if flair_file.is_file() else model.removeprefix("flair:")
            return FlairTagger(name, device, settings.label_map, languages)
        from maskwire.detect.taggers.hugging_face import HuggingFaceTagger

        return HuggingFaceTagger(str(path) if path.exists() else model, device, settings.label_map, languages)


def language_identifier(folder: ModelFolder | None, known: Sequence[str]) -> LanguageIdentifier:
    """Loads a model's identifier, or the shipped one for a model that has none. Raises SetupError."""
    if folder is None or not folder.identified_languages:
        folder = shipped_model()
    return LanguageIdentifier(folder.tensors("languages"), folder.lexicon, folder.identified_languages, known)


def _runner(device: str, threads: int, settings: TaggerSettings) -> OpenStage:
    if device == "cuda":
        from maskwire.detect.taggers.torch_runner import TorchRunner

        return partial(TorchRunner, device=device)
    from maskwire.detect.taggers.onnx_runner import onnx_runner

    return partial(onnx_runner, threads=threads, cached_texts=settings.cached_texts)

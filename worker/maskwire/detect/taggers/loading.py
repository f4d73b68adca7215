"""Finds out what kind of model a name means, and loads it."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.devices import choose_device, usable_threads
from maskwire.detect.taggers.folder import MANIFEST, ModelFolder, shipped_model
from maskwire.detect.taggers.languages import LanguageIdentifier
from maskwire.detect.taggers.native import NativeTagger, Runner
from maskwire.detect.taggers.protocol import Tagger
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.support.extras import needs_extra

log = logging.getLogger(__name__)
FLAIR_FILE = "flair-model.pt"
_ESCALATE_THRESHOLDS = {"fast": math.inf, "accurate": 0.0}


def load_tagger(settings: Settings, default_threads: int | None = None) -> Tagger:
    """Loads the model that the settings name, which takes seconds and may download it. Raises SetupError."""
    threads = settings.tagger.threads or default_threads or usable_threads()
    tagger = _load(settings.model, choose_device(settings.device), threads, settings.tagger, settings.profile)
    log.info("tagging with model %s on device %s", tagger.version, tagger.device)
    return tagger


def _load(model: str, device: str, threads: int, settings: TaggerSettings, profile: str) -> Tagger:
    path = Path(model).expanduser()
    if model == "default" or (path / MANIFEST).exists():
        folder = shipped_model() if model == "default" else ModelFolder(path)
        escalate = _ESCALATE_THRESHOLDS.get(profile, settings.escalate_threshold)
        languages = language_identifier(folder, settings.languages or folder.languages)
        return NativeTagger(folder, device, _runner(device, threads), escalate, languages)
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


def _runner(device: str, threads: int) -> Callable[[ModelFolder, str], Runner]:
    if device == "cuda":
        from maskwire.detect.taggers.torch_runner import TorchRunner

        return partial(TorchRunner, device=device)
    from maskwire.detect.taggers.onnx_runner import onnx_runner

    return partial(onnx_runner, threads=threads)

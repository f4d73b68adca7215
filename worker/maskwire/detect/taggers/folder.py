"""A Maskwire model folder: a manifest, and the files whose checksums it holds."""

import hashlib
import json
import math
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from maskwire.core.errors import SetupError
from maskwire.core.labels import LABELS
from maskwire.detect.taggers.encoding import Encoder
from maskwire.detect.taggers.lexicon import Lexicon
from maskwire.detect.taggers.protocol import Calibration
from maskwire.detect.taggers.unigram import UnigramEncoder
from maskwire.detect.taggers.wordpiece import WordPieceEncoder
from maskwire.support.resources import SHIPPED_MODEL

FORMATS = (1, 2)
MANIFEST = "manifest.json"
STAGES = ("small", "large")
# What format 1 leaves unsaid.
_ENGLISH = {"languages": ["en"], "scripts": ["latin"], "identified_languages": []}


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            content = (path / MANIFEST).read_bytes()
            manifest = _ENGLISH | json.loads(content)
            self.format: int = manifest["format"]
            if self.format not in FORMATS:
                raise SetupError(f"{path} has model format {self.format}, and this Maskwire reads up to {FORMATS[-1]}")
            if tuple(manifest["labels"]) != LABELS:
                raise SetupError(f"{path} has other labels than Maskwire's twelve")
            self.version = f"{manifest['name']}-{hashlib.sha256(content).hexdigest()[:12]}"
            self.calibration = Calibration(**manifest["calibration"], scripts=tuple(manifest["scripts"]))
            self.languages: list[str] = manifest["languages"]
            self.identified_languages: list[str] = manifest["identified_languages"]
            escalate = manifest["escalate_threshold"]
            self.escalate_threshold = math.inf if escalate is None else float(escalate)
            self.sizes: dict[str, dict[str, int]] = {stage: manifest["networks"][stage] for stage in STAGES}
            self.checksums: dict[str, str] = dict(manifest["sha256"])
        except (OSError, ValueError, KeyError, TypeError):
            raise SetupError(f"{path / MANIFEST} is missing or is not the manifest of a Maskwire model") from None

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise SetupError(f"cannot read {self.path / name}: {error.strerror}") from None
        if hashlib.sha256(content).hexdigest() != self.checksums.get(name):
            raise SetupError(f"{self.path / name} does not match its checksum; copy the model again")
        return content

    def tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load(self.read(f"{name}.safetensors"))

    def weights(self, stage: str) -> dict[str, NDArray[Any]]:
        """Gives all that one network needs. From format 2 on, the two share their table of pieces."""
        return self.tensors(stage) | (self.pieces if self.format > 1 else {})

    @cached_property
    def pieces(self) -> dict[str, NDArray[Any]]:
        return self.tensors("pieces")

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(**self.tensors("lexicon"))

    @cached_property
    def encoder(self) -> Encoder:
        kind = UnigramEncoder if self.format > 1 else WordPieceEncoder
        return kind(self.read("vocabulary.txt").decode().split("\n"), self.lexicon)


@cache
def shipped_model() -> ModelFolder:
    """Gives one object, so that the tagger and the classifiers share what they load from it."""
    return ModelFolder(SHIPPED_MODEL)

"""A Maskwire model folder: a manifest, and the files whose checksums it holds."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from maskwire.core.errors import SetupError
from maskwire.core.labels import LABELS
from maskwire.detect.taggers.encoding import Encoder, Lexicon
from maskwire.detect.taggers.protocol import Calibration

FORMAT = 1
MANIFEST = "manifest.json"
STAGES = ("small", "large")


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            content = (path / MANIFEST).read_bytes()
            manifest = json.loads(content)
            if manifest["format"] != FORMAT:
                raise SetupError(f"{path} has model format {manifest['format']}, and this Maskwire reads {FORMAT}")
            if tuple(manifest["labels"]) != LABELS:
                raise SetupError(f"{path} has other labels than Maskwire's twelve")
            self.version = f"{manifest['name']}-{hashlib.sha256(content).hexdigest()[:12]}"
            self.calibration = Calibration(**manifest["calibration"])
            self.escalate_threshold = float(manifest["escalate_threshold"])
            self.sizes: dict[str, dict[str, int]] = {stage: manifest["networks"][stage] for stage in STAGES}
            self._checksums: dict[str, str] = dict(manifest["sha256"])
        except (OSError, ValueError, KeyError, TypeError):
            raise SetupError(f"{path / MANIFEST} is missing or is not the manifest of a Maskwire model") from None

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise SetupError(f"cannot read {self.path / name}: {error.strerror}") from None
        if hashlib.sha256(content).hexdigest() != self._checksums.get(name):
            raise SetupError(f"{self.path / name} does not match its checksum; copy the model again")
        return content

    def tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load(self.read(f"{name}.safetensors"))

    def encoder(self) -> Encoder:
        return Encoder(self.read("vocabulary.txt").decode().split("\n"), Lexicon(**self.tensors("lexicon")))

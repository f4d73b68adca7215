"""Writes a model folder."""

import dataclasses
import hashlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from torch import nn

from maskwire.core.labels import LABELS
from maskwire.detect.taggers.folder import MANIFEST
from maskwire.detect.taggers.protocol import Calibration
from maskwire.training.native.graphs import large_graph, recurrent_graph, small_graphs
from maskwire.training.native.pretrained import Model

# Processors without VNNI add pairs of 8-bit products in 16 bits, which larger weights would overflow.
_LAYER_RANGE = 63
_TABLE_RANGE = 127
_PIECES = "inputs.piece.weight"
_TABLES = (_PIECES, "inputs.affix.weight", "table.weight")


def write_model(model: Model, folder: Path) -> None:
    """Writes the format that the model's encoder belongs to."""
    lexicon = model.encoder.lexicon
    tensors: dict[str, dict[str, NDArray[Any]]] = {"lexicon": {"hashes": lexicon.hashes, "entries": lexicon.entries}}
    files = {"vocabulary.txt": model.encoder.vocabulary_file}
    tensors["large"], tensors["small"] = large, small = quantized(model.large), quantized(model.small)
    files["large.onnx"] = large_graph(large, model.large.sizes)
    if model.encoder.format == 1:
        files["small.onnx"] = recurrent_graph(small, model.small.sizes)
    else:
        files["words.onnx"], files["small.onnx"] = small_graphs(small)
        for weights in (large, small):
            tensors["pieces"] = {name: weights.pop(name) for name in (_PIECES, f"{_PIECES}.scale")}
    if model.identifier:
        tensors["languages"] = model.identifier[1]
    files |= {f"{name}.safetensors": safetensors.numpy.save(content) for name, content in tensors.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    manifest = {
        "format": model.encoder.format,
        "name": folder.resolve().name,
        "labels": LABELS,
        "languages": model.languages,
        "scripts": model.calibration.scripts,
        "identified_languages": model.identifier[0] if model.identifier else [],
        "networks": {"small": model.small.sizes, "large": model.large.sizes},
        "escalate_threshold": None if model.escalate_threshold == math.inf else model.escalate_threshold,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())},
    }
    write_manifest(folder, manifest, model.calibration)


def write_manifest(folder: Path, manifest: dict[str, Any], calibration: Calibration) -> None:
    numbers = {name: value for name, value in dataclasses.asdict(calibration).items() if name != "scripts"}
    (folder / MANIFEST).write_text(json.dumps(manifest | {"calibration": numbers}, indent=2) + "\n", "utf-8")


def quantized(network: nn.Module) -> dict[str, NDArray[Any]]:
    """Gives the large matrices as int8 with a scale for each row. A layer's is transposed, as ONNX wants it."""
    layers = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Linear)}
    layers -= {"head.weight", "hidden.weight"}
    stored: dict[str, NDArray[Any]] = {}
    for name, tensor in network.state_dict().items():
        values = tensor.cpu().numpy()
        if name in layers or name in _TABLES or ".weight_" in name:
            largest = np.abs(values).max(axis=1, keepdims=True).clip(min=1e-8)
            scale = largest / (_LAYER_RANGE if name in layers else _TABLE_RANGE)
            values = np.round(values / scale).astype(np.int8)
            if name in layers:
                values, scale = values.T, scale.ravel()
            stored[f"{name}.scale"] = scale
        stored[name] = np.ascontiguousarray(values)
    return stored

"""Writes a model folder."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from torch import nn

from maskwire.core.labels import LABELS
from maskwire.detect.taggers.folder import FORMAT, MANIFEST
from maskwire.detect.taggers.networks import Network
from maskwire.training.native.graphs import large_graph, small_graph
from maskwire.training.native.pretrained import Model

# Processors without VNNI add pairs of 8-bit products in 16 bits, which larger weights would overflow.
_LAYER_RANGE = 63
_TABLE_RANGE = 127


def write_model(model: Model, escalate_threshold: float, folder: Path) -> None:
    lexicon = model.encoder.lexicon
    files = {
        "vocabulary.txt": "\n".join(model.encoder.vocabulary).encode(),
        "lexicon.safetensors": safetensors.numpy.save({"hashes": lexicon.hashes, "entries": lexicon.entries}),
    }
    for stage, network, graph in (("large", model.large, large_graph), ("small", model.small, small_graph)):
        weights = _quantized(network)
        files[f"{stage}.safetensors"] = safetensors.numpy.save(weights)
        files[f"{stage}.onnx"] = graph(weights, network.sizes)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    manifest = {
        "format": FORMAT,
        "name": folder.resolve().name,
        "labels": LABELS,
        "networks": {"small": model.small.sizes, "large": model.large.sizes},
        "escalate_threshold": escalate_threshold,
        "calibration": dataclasses.asdict(model.calibration),
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def _quantized(network: Network) -> dict[str, NDArray[Any]]:
    """The large matrices as int8 with a scale for each row. A layer's is transposed, as ONNX wants it."""
    layers = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Linear)}
    layers.remove("head.weight")
    stored: dict[str, NDArray[Any]] = {}
    for name, tensor in network.state_dict().items():
        values = tensor.cpu().numpy()
        if name in layers or name == "inputs.piece.weight" or ".weight_" in name:
            largest = np.abs(values).max(axis=1, keepdims=True).clip(min=1e-8)
            scale = largest / (_LAYER_RANGE if name in layers else _TABLE_RANGE)
            values = np.round(values / scale).astype(np.int8)
            if name in layers:
                values, scale = values.T, scale.ravel()
            stored[f"{name}.scale"] = scale
        stored[name] = np.ascontiguousarray(values)
    return stored

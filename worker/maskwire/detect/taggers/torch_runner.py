"""Runs a stage of Maskwire's own model in torch, from the same int8 weights, and what torch taggers share."""

from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.networks import restore, to_scores
from maskwire.detect.taggers.protocol import Floats, Integers
from maskwire.detect.taggers.windows import TokenBudget

Module = TypeVar("Module", bound=torch.nn.Module)


def place(network: Module, device: str) -> Module:
    """Ready for inference, in half precision on a GPU."""
    return network.to(device, torch.float16 if device == "cuda" else torch.float32).eval()


def budget_for(device: str) -> TokenBudget:
    return TokenBudget(65_536 if device == "cuda" else 1024, torch.cuda.OutOfMemoryError)


def to_device(array: NDArray[np.integer], device: str) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device == "cuda" else tensor).to(device, non_blocking=True).long()


def to_host(tensor: torch.Tensor) -> Floats:
    """Through pinned memory, which torch keeps and reuses."""
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda).copy_(tensor).numpy()


class TorchRunner:
    def __init__(self, folder: ModelFolder, stage: str, device: str) -> None:
        self.budget = budget_for(device)
        self._device = device
        self._network = place(restore(folder, stage), device)

    def __call__(self, rows: Integers, lengths: Integers) -> Floats:
        with torch.inference_mode():
            logits = self._network(to_device(rows, self._device), to_device(lengths, self._device))
            return to_host(to_scores(logits))

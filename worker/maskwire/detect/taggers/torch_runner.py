"""Runs a stage of Maskwire's own model in torch, from the same int8 weights, and what torch taggers share."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from maskwire.detect.taggers.encoding import WINDOW
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.networks import restore, to_scores
from maskwire.detect.taggers.protocol import Floats, Integers
from maskwire.detect.taggers.windows import TokenBudget, Window, padded_rows

Module = TypeVar("Module", bound=torch.nn.Module)
_WIDTHS, _HEIGHTS = (16, 32, 64, WINDOW), (32, 128, 512)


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
    """It pads to a few fixed shapes, since a GPU's libraries plan anew for each shape that they meet."""

    def __init__(self, folder: ModelFolder, stage: str, device: str) -> None:
        self._budget = budget_for(device)
        self._device = device
        self._network = place(restore(folder, stage), device)
        torch.backends.cuda.enable_cudnn_sdp(False)

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        by_width: dict[int, list[Window]] = defaultdict(list)
        for window in windows:
            by_width[_WIDTHS[bisect_left(_WIDTHS, window.end - window.start)]].append(window)
        for width, own in by_width.items():
            for first in range(0, len(own), _HEIGHTS[-1]):
                self._budget.score(own[first : first + _HEIGHTS[-1]], partial(self._run, rows, width), into)

    def _run(self, rows: Integers, width: int, batch: Sequence[Window]) -> Floats:
        # Once memory is short, padding would undo the halving of batches.
        height = min(_HEIGHTS[bisect_left(_HEIGHTS, len(batch))], max(len(batch), self._budget.tokens // width))
        padded, lengths = padded_rows(rows, [*batch, *[batch[-1]] * (height - len(batch))], width)
        with torch.inference_mode():
            logits = self._network(to_device(padded, self._device), to_device(lengths, self._device))
            return to_host(to_scores(logits[: len(batch)]))

"""The training loop: seeded, and able to resume."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from maskwire.training.progress import progress

log = logging.getLogger(__name__)
B = TypeVar("B")
ROUND = 2000
_WARM_UP = 0.05
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass
class Stage(Generic[B]):
    """One network's training. `batches(round, count)` and `loss` must depend on the seed and the round alone."""

    name: str
    network: nn.Module
    optimizer: torch.optim.Optimizer
    examples: int
    batches: Callable[[int, int], Sequence[B]]
    loss: Callable[[B], Tensor]


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slow, and some layers fail."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def in_bfloat16(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def fit(stage: Stage[B], seed: int, checkpoints: Path, fingerprint: str) -> None:
    """Train in rounds, from the checkpoint if it has this fingerprint. The result is the same either way."""
    path = checkpoints / f"{stage.name}-{fingerprint[:16]}.pt"
    rounds = math.ceil(stage.examples / ROUND)
    per_round = math.ceil(stage.examples / rounds)
    peaks = [group["lr"] for group in stage.optimizer.param_groups]
    first = _resume(stage, path)
    saved = time.monotonic()
    stage.network.train()
    with progress(f"training {stage.name}", rounds, first) as advance:
        for index in range(first, rounds):
            torch.manual_seed(seed * 1_000_003 + index)
            batches = list(stage.batches(index, per_round))
            random.Random(f"{seed} {index}").shuffle(batches)
            total = 0.0
            for step, batch in enumerate(batches):
                done = (index + (step + 0.5) / len(batches)) / rounds
                for group, peak in zip(stage.optimizer.param_groups, peaks, strict=True):
                    group["lr"] = peak * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                total += _step(stage, batch)
                advance(1 / len(batches))
            log.info("%s: round %d of %d, loss %.4f", stage.name, index + 1, rounds, total / max(len(batches), 1))
            if index + 1 == rounds or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                _save(stage, path, index + 1)
                saved = time.monotonic()
    stage.network.eval()


def _step(stage: Stage[B], batch: B) -> float:
    loss = stage.loss(batch)
    torch.autograd.backward(loss)
    nn.utils.clip_grad_norm_(stage.network.parameters(), 1.0, foreach=True)
    stage.optimizer.step()
    stage.optimizer.zero_grad()
    return loss.item()


def _resume(stage: Stage[B], path: Path) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    stage.network.load_state_dict(state["network"])
    stage.optimizer.load_state_dict(state["optimizer"])
    log.info("%s: resuming after round %d", stage.name, state["rounds"])
    return int(state["rounds"])


def _save(stage: Stage[B], path: Path, rounds: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    state = {"network": stage.network.state_dict(), "optimizer": stage.optimizer.state_dict(), "rounds": rounds}
    torch.save(state, unfinished)
    unfinished.replace(path)

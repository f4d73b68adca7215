"""Trains Maskwire's own model: the large network, then the small one with the large as its teacher."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor

from maskwire.detect.taggers.encoding import FREQUENCY, LEXICON, PIECE
from maskwire.detect.taggers.networks import Network, to_scores
from maskwire.training.loop import ROUND, Stage
from maskwire.training.mixture import Mixture
from maskwire.training.native.pretrained import Model
from maskwire.training.recipe import Schedule, SmallSchedule
from maskwire.training.targets import Batch, make_batches, summed_loss

_LIST_DROPOUT = 0.12
_UNLABELLED_SHARE = 0.15


def stage_length(schedule: Schedule, mixture: Mixture) -> int:
    return max(schedule.examples, round(schedule.epochs * mixture.examples_per_epoch()))


def large_stage(model: Model, mixture: Mixture, schedule: Schedule, device: torch.device) -> Stage[Batch]:
    network = model.large.to(device)
    # Frozen, a piece that training never saw stays comparable with those that it did.
    network.inputs.piece.requires_grad_(False)
    fresh = [network.inputs.shape.weight, network.inputs.lexicon.weight, *network.head.parameters()]
    pretrained = [p for p in network.parameters() if p.requires_grad and all(p is not new for new in fresh)]
    groups: list[dict[str, Any]] = [{"params": pretrained}, {"params": fresh, "lr": schedule.learning_rate * 5}]
    optimizer = torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), fused=True)
    hidden_piece = model.encoder.vocabulary.index("[MASK]")

    def batches(index: int, count: int) -> list[Batch]:
        return make_batches(mixture.draw(f"large {index}", count), model.encoder, schedule.batch_tokens)

    def loss(batch: Batch) -> Tensor:
        batch = _on_device(batch, device)
        logits = _forward_fast(network, _drop_out(batch.rows, hidden_piece, 0.04), batch.lengths)
        return summed_loss(logits, batch) / schedule.batch_tokens

    return Stage("large", network, optimizer, stage_length(schedule, mixture), batches, loss)


def small_stage(model: Model, mixture: Mixture, schedule: SmallSchedule, device: torch.device) -> Stage[Batch]:
    network = model.small.to(device)
    optimizer = torch.optim.AdamW(network.parameters(), schedule.learning_rate, betas=(0.9, 0.98), fused=True)
    hidden_piece = model.encoder.vocabulary.index("[MASK]")
    taught_rounds = math.ceil(schedule.distilled / (ROUND // 2))

    @cache
    def taught(index: int, count: int) -> list[Batch]:
        unlabelled = mixture.unlabelled[index::taught_rounds][: int(count * _UNLABELLED_SHARE)]
        examples = [*mixture.draw(f"taught {index}", count - len(unlabelled)), *unlabelled]
        return [_teach(model.large, b, device) for b in make_batches(examples, model.encoder, schedule.batch_tokens)]

    def batches(index: int, count: int) -> list[Batch]:
        # The teacher costs more than its pupil, so its answers are reused, and half of each round goes without.
        reused = taught(index % taught_rounds, count // 2) if taught_rounds else []
        fresh = mixture.draw(f"small {index}", count - count // 2 if reused else count)
        return [*reused, *make_batches(fresh, model.encoder, schedule.batch_tokens)]

    def loss(batch: Batch) -> Tensor:
        batch = _on_device(batch, device)
        logits = network(_drop_out(batch.rows, hidden_piece, 0.1), batch.lengths)
        return summed_loss(logits, batch) / schedule.batch_tokens

    return Stage("small", network, optimizer, stage_length(schedule, mixture), batches, loss)


def _teach(teacher: Network, batch: Batch, device: torch.device) -> Batch:
    with torch.no_grad():
        logits = _forward_fast(teacher, batch.rows.to(device), batch.lengths.to(device))
    return batch._replace(teacher=to_scores(logits).half().cpu())


def _forward_fast(network: Network, rows: Tensor, lengths: Tensor) -> Tensor:
    """In bfloat16 where the hardware has it. Emulated, it is slower than full precision."""
    native = torch.cuda.is_bf16_supported() if rows.is_cuda else torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(rows.device.type, torch.bfloat16, enabled=native):
        logits: Tensor = network(rows, lengths)
    return logits


def _drop_out(rows: Tensor, hidden_piece: int, piece_rate: float) -> Tensor:
    """Hide some pieces and list entries, since real traffic holds names that no list has."""
    rows = rows.clone()
    rows[..., PIECE].masked_fill_(torch.rand(rows.shape[:2], device=rows.device) < piece_rate, hidden_piece)
    unlisted = torch.rand(len(rows), 1, device=rows.device) < _LIST_DROPOUT
    rows[..., LEXICON] -= rows[..., LEXICON] % FREQUENCY * (unlisted & (rows[..., LEXICON] < 2 * FREQUENCY))
    return rows


def _on_device(batch: Batch, device: torch.device) -> Batch:
    return Batch._make(tensor if tensor is None else tensor.to(device) for tensor in batch)

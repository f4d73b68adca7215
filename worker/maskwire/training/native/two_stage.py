"""Trains Maskwire's own model: the large network, then the small one with the large as its teacher."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from maskwire.detect.taggers.encoding import WINDOW, Encoded
from maskwire.detect.taggers.networks import Network, to_scores
from maskwire.detect.taggers.protocol import COLUMNS, Floats
from maskwire.detect.taggers.windows import TokenBudget, Window, padded_rows, text_windows
from maskwire.training.loop import ROUND, Stage, in_bfloat16
from maskwire.training.mixture import Mixture
from maskwire.training.native.dropout import drop_pieces, drop_words
from maskwire.training.native.pretrained import Model
from maskwire.training.recipe import Schedule, SmallSchedule
from maskwire.training.targets import Batch, make_batches, summed_loss

# The teacher's labels are this share of each round, in the last part of the small network's training.
_DISTILLED_SHARE, _DISTILLED_FROM = 0.35, 0.55
_TEACHER_TOKENS = 1500


def stage_length(schedule: Schedule, mixture: Mixture) -> int:
    return max(schedule.examples, round(schedule.epochs * mixture.examples_per_epoch()))


def large_stage(model: Model, mixture: Mixture, schedule: Schedule, device: torch.device) -> Stage[Batch]:
    network = model.large.to(device)
    # Frozen, a piece that training never saw stays comparable with those that it did.
    network.inputs.piece.requires_grad_(False)
    network.inputs.widen.requires_grad_(False)
    fresh = [network.inputs.shape.weight, network.inputs.lexicon.weight, *network.head.parameters()]
    pretrained = [p for p in network.parameters() if p.requires_grad and all(p is not new for new in fresh)]
    groups: list[dict[str, Any]] = [{"params": pretrained}, {"params": fresh, "lr": schedule.learning_rate * 3}]
    optimizer = torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), fused=True)

    def batches(index: int, count: int) -> list[Batch]:
        return make_batches(mixture.draw(f"large {index}", count), model.encoder, schedule.batch_tokens, False)

    def loss(batch: Batch) -> Tensor:
        batch = _on_device(batch, device)
        logits = _forward_fast(network, drop_pieces(batch.rows, model.encoder.hidden_piece, 0.03), batch.lengths)
        return summed_loss(logits, batch) / schedule.batch_tokens

    return Stage("large", network, optimizer, stage_length(schedule, mixture), batches, loss)


def small_stage(model: Model, mixture: Mixture, schedule: SmallSchedule, device: torch.device) -> Stage[Batch]:
    network = model.small.to(device)
    network.inputs.piece.requires_grad_(not network.by_word)
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(learning, schedule.learning_rate, betas=(0.9, 0.98), fused=True)
    batched = partial(make_batches, encoder=model.encoder, max_tokens=schedule.batch_tokens, by_word=network.by_word)
    distilled_rounds = math.ceil(schedule.distilled / (ROUND * _DISTILLED_SHARE))

    examples = stage_length(schedule, mixture)

    @cache
    def distilled(index: int, count: int) -> list[Batch]:
        drawn = mixture.draw_incomplete(f"distilled {index}", count)
        return batched(drawn, teacher=partial(_teach, model.large, device)) if drawn else []

    def batches(index: int, count: int) -> list[Batch]:
        # The teacher costs far more than the small network, so its answers are reused.
        share = int(count * _DISTILLED_SHARE)
        taught = distilled_rounds and (index + 1) * count > _DISTILLED_FROM * examples
        reused = distilled(index % distilled_rounds, share) if taught else []
        return [*reused, *batched(mixture.draw(f"small {index}", count - share if reused else count))]

    def loss(batch: Batch) -> Tensor:
        batch = _on_device(batch, device)
        rows = drop_words(batch.rows) if network.by_word else drop_pieces(batch.rows, model.encoder.hidden_piece, 0.1)
        # An LSTM is slower in bfloat16.
        logits = _forward_fast(network, rows, batch.lengths) if network.by_word else network(rows, batch.lengths)
        return summed_loss(logits, batch) / schedule.batch_tokens

    return Stage("small", network, optimizer, examples, batches, loss)


@torch.no_grad()
def _teach(teacher: Network, device: torch.device, encoded: Encoded) -> Floats:
    steps = encoded.steps(by_word=False)

    def score(windows: Sequence[Window]) -> Floats:
        rows, lengths = (torch.from_numpy(array).long().to(device) for array in padded_rows(steps.rows, windows))
        return to_scores(_forward_fast(teacher, rows, lengths)).cpu().numpy()

    scores = np.zeros((len(steps.rows), COLUMNS), np.float32)
    TokenBudget(_TEACHER_TOKENS).score(text_windows(steps.lengths, WINDOW), score, scores)
    return scores[steps.first_rows]


def _forward_fast(network: Network, rows: Tensor, lengths: Tensor) -> Tensor:
    with in_bfloat16(rows.device):
        logits: Tensor = network(rows, lengths)
    return logits


def _on_device(batch: Batch, device: torch.device) -> Batch:
    return Batch._make(tensor if tensor is None else tensor.to(device) for tensor in batch)

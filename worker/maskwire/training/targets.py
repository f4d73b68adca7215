"""Labelled messages as tensors, and the loss that honours partial labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from maskwire.core.labels import CLASSES
from maskwire.core.spans import Span
from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers.encoding import LEXICON, WINDOW, Encoder
from maskwire.detect.taggers.protocol import BEGINS
from maskwire.detect.taggers.windows import length_batches, text_windows
from maskwire.evaluation.corpus import Example

_ANY_CLASS = 2 ** len(CLASSES) - 1
_UNKNOWN = -1


class Batch(NamedTuple):
    """`allowed` has a bit for each class that is right for a word, on its first piece; elsewhere it is 0."""

    rows: Tensor
    lengths: Tensor
    allowed: Tensor
    begins: Tensor
    teacher: Tensor | None = None


def word_targets(example: Example, normalized: Normalized, bounds: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """For each word, the bits of its allowed classes, and whether it begins an entity (-1 outside one)."""
    outside = sum(1 << index for index, name in enumerate(CLASSES) if name not in example.labelled)
    owner = [0] * len(example.text)
    for start, end in example.ignore:
        owner[start:end] = [1] * (end - start)
    for index, (start, end, _) in enumerate(example.spans):
        owner[start:end] = [index + 2] * (end - start)
    targets = []
    previous = 0
    for start, end in bounds:
        word = normalized.restore(Span(start, end, ""))
        current = max(owner[word.start : word.end])
        if current < 2:
            targets.append((_ANY_CLASS if current else outside, _UNKNOWN))
        else:
            targets.append((1 << CLASSES.index(example.spans[current - 2][2]), int(current != previous)))
        previous = current
    return targets


def make_batches(examples: Sequence[Example], encoder: Encoder, max_tokens: int) -> list[Batch]:
    normalized = [Normalized(example.text) for example in examples]
    encoded = encoder.encode([text.text for text in normalized])
    first_rows, counts, bounds = encoded.words()
    by_text = np.split(bounds, np.cumsum(counts)[:-1])
    table = np.zeros((len(encoded.pieces), 5), np.int64)
    table[:, :3] = encoded.pieces[:, : LEXICON + 1]
    table[:, 4] = _UNKNOWN
    targets = [
        target
        for example, text, words in zip(examples, normalized, by_text, strict=True)
        for target in word_targets(example, text, words.tolist())
    ]
    table[first_rows, 3:] = np.array(targets).reshape(-1, 2)
    windows = [torch.from_numpy(table[window.start : window.end]) for window in text_windows(encoded.lengths, WINDOW)]
    batches = []
    for indexes in length_batches([len(window) for window in windows], max_tokens):
        padded = pad_sequence([windows[index] for index in indexes], batch_first=True)
        lengths = torch.tensor([len(windows[index]) for index in indexes])
        batches.append(Batch(padded[..., :3], lengths, padded[..., 3], padded[..., 4]))
    return batches


def summed_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Minus the log of the probability of the allowed classes; with a teacher, half is agreeing with it."""
    words = batch.allowed > 0
    logits = logits.float()[words]
    classes, begin = logits[:, :BEGINS].log_softmax(-1), logits[:, BEGINS]
    allowed = (batch.allowed[words, None] >> torch.arange(BEGINS, device=logits.device)) & 1 == 1
    begins = batch.begins[words]
    loss = -classes.masked_fill(~allowed, -1e4).logsumexp(-1) + _binary_loss(begin, begins.float()) * (begins >= 0)
    if batch.teacher is not None:
        teacher = batch.teacher[words].float()
        soft = -(teacher[:, :BEGINS] * classes).sum(-1) + _binary_loss(begin, teacher[:, BEGINS]) * (1 - teacher[:, 0])
        loss = (loss + soft) / 2
    return loss.sum()


def _binary_loss(logit: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logit, target.clamp(min=0), reduction="none")

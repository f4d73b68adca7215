"""Labelled messages as tensors, and the loss that honours partial labels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from maskwire.core.labels import CLASSES
from maskwire.core.spans import Span
from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers.encoding import WINDOW, Encoded, Encoder
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS, Floats
from maskwire.detect.taggers.windows import length_batches, text_windows
from maskwire.evaluation.corpus import Example

_ANY_CLASS = 2 ** len(CLASSES) - 1
_UNKNOWN = -1
Teacher = Callable[[Encoded], Floats]


class Batch(NamedTuple):
    """`allowed` has a bit for each class that is right for a word, on its first step; elsewhere it is 0."""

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


def make_batches(
    examples: Sequence[Example], encoder: Encoder, max_tokens: int, by_word: bool, teacher: Teacher | None = None
) -> list[Batch]:
    """Gives batches with a step for each word, or for each piece. `teacher` scores the words of encoded texts."""
    normalized = [Normalized(example.text) for example in examples]
    encoded = encoder.encode([text.text for text in normalized])
    by_text = np.split(encoded.bounds(), np.cumsum(encoded.counts)[:-1])
    steps = encoded.steps(by_word)
    targets = np.tile([0, _UNKNOWN], (len(steps.rows), 1))
    known = [
        target
        for example, text, words in zip(examples, normalized, by_text, strict=False)
        for target in word_targets(example, text, words.tolist())
    ]
    targets[steps.first_rows] = np.array(known).reshape(-1, 2)
    tables: list[NDArray[Any]] = [steps.rows.astype(np.int64), targets[:, 0], targets[:, 1]]
    if teacher:
        tables.append(np.zeros((len(steps.rows), COLUMNS), np.float16))
        tables[-1][steps.first_rows] = teacher(encoded)
    windows = text_windows(steps.lengths, WINDOW)
    batches = []
    for indexes in length_batches([window.end - window.start for window in windows], max_tokens):
        cuts = [slice(windows[index].start, windows[index].end) for index in indexes]
        rows, *rest = (pad_sequence([torch.from_numpy(table[cut]) for cut in cuts], True) for table in tables)
        batches.append(Batch(rows, torch.tensor([cut.stop - cut.start for cut in cuts]), *rest))
    return batches


def summed_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Minus the log of the probability of the allowed classes. A teacher says how to share it among them."""
    words = batch.allowed > 0
    logits = logits.float()[words]
    classes, begin = logits[:, :BEGINS].log_softmax(-1), logits[:, BEGINS]
    allowed = (batch.allowed[words, None] >> torch.arange(BEGINS, device=logits.device)) & 1 == 1
    begins = batch.begins[words]
    loss = _binary_loss(begin, begins.float()) * (begins >= 0)
    if batch.teacher is None:
        return (loss - classes.masked_fill(~allowed, -1e4).logsumexp(-1)).sum()
    teacher = batch.teacher[words].float()
    wanted = functional.normalize((teacher[:, :BEGINS] + 1e-6) * allowed, p=1, dim=1)
    loss = loss + _binary_loss(begin, teacher[:, BEGINS]) * (1 - wanted[:, 0]) * (begins < 0)
    return (loss - (wanted * classes).sum(-1)).sum()


def _binary_loss(logit: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logit, target.clamp(min=0), reduction="none")

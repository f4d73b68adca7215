"""Makes Flair's CRF quicker to train. What it computes, and how it is saved, stay Flair's."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from maskwire.detect.taggers.flair_tagger import START, STOP

_UNLIKELY = -10.0


@torch.no_grad()
def start_from_bioes(transitions: Tensor, tags: list[str]) -> None:
    """Gives no preference among the transitions that BIOES allows. Flair's random ones take many epochs to unlearn."""
    for row, to in enumerate(tags):
        for column, before in enumerate(tags):
            if to != START and before != STOP:
                goes_on = before.startswith(("B-", "I-"))
                allowed = to.startswith(("I-", "E-")) == goes_on and (not goes_on or to[2:] == before[2:])
                transitions[row, column] = 0.0 if allowed else _UNLIKELY


class CrfLoss(nn.Module):
    """Flair's `ViterbiLoss`, whose backward pass takes time with the square of a sentence's length."""

    def __init__(self, tags: list[str]) -> None:
        super().__init__()
        self._start, self._stop = tags.index(START), tags.index(STOP)

    def forward(self, output: tuple[Tensor, Any, Tensor], gold: Tensor) -> Tensor:
        steps, lengths, transitions = output
        emissions = steps[..., self._start] - transitions[:, self._start]
        tags = pad_sequence(list(torch.split(gold, lengths.tolist())), batch_first=True)
        ends = lengths.to(tags.device)[:, None]
        is_word = torch.arange(tags.shape[1], device=tags.device) < ends
        before = nn.functional.pad(tags[:, :-1], (1, 0), value=self._start)
        gold_steps = emissions.gather(2, tags[..., None])[..., 0] + transitions[tags, before]
        gold_score = gold_steps[is_word].sum() + transitions[self._stop, tags.gather(1, ends - 1)].sum()
        first, *rest = emissions.unbind(1)
        paths = first + transitions[:, self._start]
        for word, emission in enumerate(rest, 1):
            paths = torch.where(is_word[:, word, None], (paths[:, None] + transitions).logsumexp(2) + emission, paths)
        return (paths + transitions[self._stop]).logsumexp(1).sum() - gold_score

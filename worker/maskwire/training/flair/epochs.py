"""Trains a Flair network by epochs: seeded, stopping early on a validation set, and able to resume."""

import hashlib
import logging
import random
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import flair
import torch
from flair.embeddings import TransformerWordEmbeddings

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.evaluation.conlleval import score
from maskwire.training.flair.network import predict, summed_loss
from maskwire.training.flair.passages import Passage
from maskwire.training.loop import in_bfloat16
from maskwire.training.progress import progress
from maskwire.training.recipe import FlairNetwork

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_CHECKPOINTS = 300
_BATCHES_SORTED_TOGETHER = 64
_LEAST_RATE_OF_NEW_LAYERS = 1e-3
# As in Flair's own trainer.
_STALE_EPOCHS_PER_HALVING = 4
_LARGEST_GRADIENT = 5.0


@dataclass
class History:
    """`scores` has the validation F1 of each finished epoch, and `step` counts the next one's finished batches."""

    scores: list[float] = field(default_factory=list)
    step: int = 0
    cpu_seconds: float = 0.0

    def staleness(self) -> list[int]:
        """For each epoch, how long ago the score last rose. None is stale until something has been found."""
        ages: list[int] = []
        best = 0.0
        for f1 in self.scores:
            ages.append(0 if f1 > best or not best else ages[-1] + 1)
            best = max(best, f1)
        return ages

    @property
    def stale(self) -> int:
        return self.staleness()[-1] if self.scores else 0

    @property
    def best_epoch(self) -> int:
        """From 1. Of equals the latest, whose probabilities are better trained."""
        return max((f1, epoch) for epoch, f1 in enumerate(self.scores, 1))[1]


class Trainer:
    """`passages(epoch)` must depend on the epoch alone. Then a resumed run gives the same model as a whole one."""

    def __init__(
        self,
        tagger: RecipeTagger,
        settings: FlairNetwork,
        passages: Callable[[int], Sequence[Passage]],
        validation: Sequence[Passage],
        seed: int,
    ) -> None:
        self._tagger = tagger
        self._settings = settings
        self._passages = passages
        self._validation = validation
        self._seed = seed
        self._optimizer = _optimizer(tagger, settings)
        self._peaks = [group["lr"] for group in self._optimizer.param_groups]
        self._history = History()
        self._best: dict[str, Any] = {}
        self._saved, self._counted = time.monotonic(), time.process_time()

    def fit(self, checkpoints: Path) -> History:
        """Leaves the tagger with the weights of its best epoch."""
        path = checkpoints / f"flair-{self._fingerprint()[:16]}.pt"
        # This empties the memory of pooled embeddings, so it comes before a checkpoint fills it.
        self._tagger.train()
        self._resume(path)
        history, settings = self._history, self._settings
        while len(history.scores) < settings.epochs and history.stale < settings.patience:
            self._train_epoch(path)
            f1 = score([passage.entities for passage in self._validation], predict(self._tagger, self._validation)).f1
            history.scores.append(f1)
            history.step = 0
            if history.best_epoch == len(history.scores):
                self._best = deepcopy(self._learnt())
            measured = f", validation F1 {f1:.2f}" if self._validation else ""
            log.info("epoch %d of at most %d%s", len(history.scores), settings.epochs, measured)
            self._tagger.train()
            self._save(path)
        self._tagger.eval()
        self._tagger.load_state_dict(self._best, strict=False)
        return history

    def _train_epoch(self, path: Path) -> None:
        history, epoch = self._history, len(self._history.scores)
        dice = random.Random(f"{self._seed} {epoch}")
        batches = _batches(self._passages(epoch), self._settings.batch_size, dice, _length_for(self._tagger))
        with progress(f"epoch {epoch + 1}", len(batches), history.step) as advance:
            for batch in batches[history.step :]:
                torch.manual_seed(random.Random(f"{self._seed} {epoch} {history.step}").getrandbits(32))
                share = self._share_of_rate(epoch + (history.step + 0.5) / len(batches))
                for group, peak in zip(self._optimizer.param_groups, self._peaks, strict=True):
                    group["lr"] = peak * share
                with in_bfloat16(flair.device, self._settings.mixed_precision):
                    loss = summed_loss(self._tagger, batch) / self._settings.batch_size
                if not loss.isfinite():
                    raise SetupError("training diverged; lower the recipe's learning_rate")
                torch.autograd.backward(loss)
                torch.nn.utils.clip_grad_norm_(self._tagger.parameters(), _LARGEST_GRADIENT)
                self._optimizer.step()
                self._optimizer.zero_grad()
                history.step += 1
                advance(1)
                if time.monotonic() - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save(path)

    def _share_of_rate(self, epochs_done: float) -> float:
        """SGD halves its rate when it stalls. Adam warms up, then slows steadily until the last epoch."""
        if self._settings.optimizer == "sgd":
            return 0.5 ** sum(age > 0 and age % _STALE_EPOCHS_PER_HALVING == 0 for age in self._history.staleness())
        return min(epochs_done / 0.2, 1 - epochs_done / self._settings.epochs)

    def _frozen(self) -> dict[str, torch.Tensor]:
        return {name: weights for name, weights in self._tagger.named_parameters() if not weights.requires_grad}

    def _learnt(self) -> dict[str, Any]:
        frozen = self._frozen()
        return {name: value for name, value in self._tagger.state_dict().items() if name not in frozen}

    def _fingerprint(self) -> str:
        data = [[(p.words, p.entities) for p in part] for part in (self._passages(0), self._validation)]
        digest = hashlib.sha256(ascii((self._settings, self._seed, data)).encode())
        for weights in self._frozen().values():
            digest.update(weights.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def _resume(self, path: Path) -> None:
        if path.exists():
            state = torch.load(path, map_location="cpu", weights_only=True)
            self._tagger.load_state_dict(state["network"], strict=False)
            self._optimizer.load_state_dict(state["optimizer"])
            self._history, self._best = History(**state["history"]), state["best"]
            log.info("resuming after %d epochs and %d batches", len(self._history.scores), self._history.step)

    def _save(self, path: Path) -> None:
        now = time.process_time()
        self._history.cpu_seconds += now - self._counted
        self._counted = now
        state = {"network": self._learnt(), "optimizer": self._optimizer.state_dict(), "best": self._best}
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(state | {"history": vars(self._history)}, path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
        self._saved = time.monotonic()


def _transformers(tagger: RecipeTagger) -> list[Any]:
    return [part for part in tagger.modules() if isinstance(part, TransformerWordEmbeddings)]


def _length_for(tagger: RecipeTagger) -> Callable[[Passage], int]:
    """A transformer pads word pieces, and other networks pad words."""
    if transformers := _transformers(tagger):
        return lambda passage: len(transformers[0].tokenizer.tokenize(" ".join(passage.words)))
    return lambda passage: len(passage.words)


def _optimizer(tagger: RecipeTagger, settings: FlairNetwork) -> torch.optim.Optimizer:
    pretrained = {id(weights): weights for part in _transformers(tagger) for weights in part.parameters()}
    new = [weights for weights in tagger.parameters() if weights.requires_grad and id(weights) not in pretrained]
    groups: list[dict[str, Any]] = [{"params": new}]
    if pretrained:
        # At a rate that suits a transformer, a new LSTM or CRF would hardly move.
        groups[0]["lr"] = max(settings.learning_rate, _LEAST_RATE_OF_NEW_LAYERS)
        groups.append({"params": list(pretrained.values())})
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate)
    return torch.optim.Adam(groups, settings.learning_rate, fused=True)


def _batches(
    passages: Sequence[Passage], size: int, dice: random.Random, length: Callable[[Passage], int]
) -> list[list[Passage]]:
    """Shuffled, yet of like length: padding would otherwise cost more than the words."""
    shuffled = dice.sample(passages, len(passages))
    batches = []
    for first in range(0, len(shuffled), size * _BATCHES_SORTED_TOGETHER):
        alike = sorted(shuffled[first : first + size * _BATCHES_SORTED_TOGETHER], key=length)
        batches += [alike[start : start + size] for start in range(0, len(alike), size)]
    dice.shuffle(batches)
    return batches

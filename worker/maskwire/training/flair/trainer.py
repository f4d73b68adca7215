"""Runs Flair's `ModelTrainer`, with what it lacks: seeded batches, resuming, and no message written to disk."""

import hashlib
import logging
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import flair
import torch
from flair.data import Corpus
from flair.embeddings import TransformerWordEmbeddings
from flair.samplers import FlairSampler
from flair.trainers import ModelTrainer
from flair.trainers.plugins import TrainerPlugin, TrainingInterrupt

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.evaluation.conlleval import score
from maskwire.training.flair.history import History
from maskwire.training.flair.network import predict
from maskwire.training.flair.passages import Passage
from maskwire.training.flair.sentences import PassageSentence, cache_frozen_embeddings, release
from maskwire.training.loop import has_bfloat16
from maskwire.training.progress import progress
from maskwire.training.recipe import FlairNetwork

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_CHECKPOINTS = 300
_BATCHES_SORTED_TOGETHER = 64
_LEAST_RATE_OF_NEW_LAYERS = 1e-3
_hook: Callable[[Callable[..., None]], Any] = TrainerPlugin.hook
_OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": partial(torch.optim.Adam, fused=True)}


def fit_tagger(
    tagger: RecipeTagger,
    settings: FlairNetwork,
    training: Sequence[Passage],
    validation: Sequence[Passage],
    seed: int,
    checkpoints: Path,
) -> History:
    """Leaves the tagger with the weights of its best epoch. A resumed run gives the same model as a whole one."""
    path = checkpoints / f"flair-{_fingerprint(tagger, (settings, seed), (training, validation))}.pt"
    taught, held_out = ([PassageSentence(passage, tagger) for passage in part] for part in (training, validation))
    run = Run(tagger, settings, held_out, seed, path)
    if not run.finished:
        cache_frozen_embeddings(tagger, [*held_out, *taught])
    # At a rate that suits a transformer, a new LSTM or CRF would hardly move.
    rate_on_top = max(settings.learning_rate, _LEAST_RATE_OF_NEW_LAYERS) if _transformers(tagger) else None
    _MeanLossTrainer(tagger, taught, settings.batch_size).train_custom(
        checkpoints,
        optimizer=_OPTIMIZERS[settings.optimizer],
        learning_rate=settings.learning_rate,
        decoder_learning_rate=rate_on_top,
        mini_batch_size=settings.batch_size,
        epoch=len(run.history.scores),
        max_epochs=0 if run.finished else settings.epochs,
        sampler=_LikeLengths(list(map(_length_for(tagger), taught)), settings.batch_size, seed, run.history),
        use_amp=settings.mixed_precision and has_bfloat16(flair.device),
        plugins=[run],
        use_final_model_for_eval=True,
        save_final_model=False,
        create_file_logs=False,
        create_loss_file=False,
    )
    # It holds this machine's paths, and would be saved with the model.
    tagger.model_card = None
    tagger.eval().load_state_dict(run.best, strict=False)
    return run.history


class _MeanLossTrainer(ModelTrainer):  # type: ignore[misc]
    """The published learning rates are for the mean loss of a batch's sentences. Flair has since moved to the sum."""

    def __init__(self, tagger: RecipeTagger, sentences: Sequence[PassageSentence], batch_size: int) -> None:
        # No dev split, whose texts Flair would write to a file. `Run` validates instead.
        super().__init__(tagger, Corpus(sentences, sample_missing_splits=False))
        self._sentences_per_batch = batch_size

    def _backward(self, loss: torch.Tensor) -> None:
        if not loss.isfinite():
            raise SetupError("training diverged; lower the recipe's learning_rate")
        super()._backward(loss / self._sentences_per_batch)


class _LikeLengths(FlairSampler):  # type: ignore[misc]
    """The epoch's batches that are still to do. Shuffled, yet of like length: padding would cost more than words."""

    def __init__(self, lengths: Sequence[int], size: int, seed: int, history: History) -> None:
        self._lengths, self._size, self._seed, self._history = lengths, size, seed, history

    def __len__(self) -> int:
        return len(self._lengths) - self._history.step * self._size

    def __iter__(self) -> Iterator[int]:
        dice, size = random.Random(f"{self._seed} {len(self._history.scores)}"), self._size
        shuffled = dice.sample(range(len(self._lengths)), len(self._lengths))
        batches = []
        for first in range(0, len(shuffled), size * _BATCHES_SORTED_TOGETHER):
            alike = sorted(shuffled[first : first + size * _BATCHES_SORTED_TOGETHER], key=self._lengths.__getitem__)
            batches += [alike[start : start + size] for start in range(0, len(alike), size)]
        dice.shuffle(batches)
        # Flair cuts the order into batches again, so a short one must come last.
        batches.sort(key=len, reverse=True)
        return (index for batch in batches[self._history.step :] for index in batch)


class Run(TrainerPlugin):  # type: ignore[misc]
    """Seeds each batch and sets its rate, validates each epoch, stops early, and keeps a checkpoint."""

    def __init__(
        self, tagger: RecipeTagger, settings: FlairNetwork, validation: Sequence[PassageSentence], seed: int, path: Path
    ) -> None:
        super().__init__()
        self._tagger = tagger
        self._settings = settings
        self._validation = validation
        self._seed = seed
        self._path = path
        self._resumed: dict[str, Any] = torch.load(path, "cpu", weights_only=True) if path.exists() else {}
        self.history = History(**self._resumed.get("history", {}))
        self.best: dict[str, Any] = self._resumed.get("best", {})
        self._progress = ExitStack()
        self._saved, self._counted = time.monotonic(), time.process_time()
        if self._resumed:
            log.info("resuming after %d epochs and %d batches", len(self.history.scores), self.history.step)

    @property
    def finished(self) -> bool:
        return len(self.history.scores) >= self._settings.epochs or self.history.stale >= self._settings.patience

    @_hook
    def after_setup(self, dataset_size: int, **_: Any) -> None:
        self._batches = math.ceil(dataset_size / self._settings.batch_size)
        self._peaks = [group["lr"] for group in self.trainer.optimizer.param_groups]
        self.trainer.context_stack.enter_context(self._progress)

    @_hook
    def before_training_epoch(self, epoch: int) -> None:
        self._advance = self._progress.enter_context(progress(f"epoch {epoch}", self._batches, self.history.step))

    @_hook
    def before_training_batch(self, **_: Any) -> None:
        if self._resumed:
            self._restore()
        torch.manual_seed(random.Random(f"{self._seed} {len(self.history.scores)} {self.history.step}").getrandbits(32))
        share = self.history.share_of_rate(self._settings, self._batches)
        for group, peak in zip(self.trainer.optimizer.param_groups, self._peaks, strict=True):
            group["lr"] = peak * share

    @_hook
    def after_training_batch(self, batch: Sequence[PassageSentence], **_: Any) -> None:
        release(self._tagger, batch)
        self.history.step += 1
        self._advance(1)
        if self.history.step < self._batches and time.monotonic() - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            self._save()

    @_hook
    def after_training_epoch(self, epoch: int) -> None:
        self._progress.close()
        f1 = score([sentence.entities for sentence in self._validation], predict(self._tagger, self._validation)).f1
        self.history.scores.append(f1)
        self.history.step = 0
        if self.history.best_epoch == epoch:
            self.best = deepcopy(_learnt(self._tagger))
        measured = f", validation F1 {f1:.2f}" if self._validation else ""
        log.info("epoch %d of at most %d%s", epoch, self._settings.epochs, measured)
        # This empties the memory of pooled embeddings, as the next epoch will.
        self._tagger.train()
        self._save()
        if self.finished:
            raise TrainingInterrupt

    @_hook
    def training_interrupt(self) -> None:
        """Flair swallows Ctrl-C, which would make a half-trained model look finished."""
        if not self.finished:
            raise KeyboardInterrupt

    def _restore(self) -> None:
        """Must follow the epoch's start, which empties the memory of pooled embeddings."""
        self._tagger.load_state_dict(self._resumed["network"], strict=False)
        self.trainer.optimizer.load_state_dict(self._resumed["optimizer"])
        self._resumed = {}

    def _save(self) -> None:
        now = time.process_time()
        self.history.cpu_seconds += now - self._counted
        self._counted = now
        state = {"network": _learnt(self._tagger), "optimizer": self.trainer.optimizer.state_dict(), "best": self.best}
        torch.save(state | {"history": vars(self.history)}, self._path.with_suffix(".part"))
        self._path.with_suffix(".part").replace(self._path)
        self._saved = time.monotonic()


def _frozen(tagger: RecipeTagger) -> dict[str, torch.Tensor]:
    return {name: weights for name, weights in tagger.named_parameters() if not weights.requires_grad}


def _learnt(tagger: RecipeTagger) -> dict[str, Any]:
    frozen = _frozen(tagger)
    return {name: value for name, value in tagger.state_dict().items() if name not in frozen}


def _fingerprint(tagger: RecipeTagger, settings: object, parts: Sequence[Sequence[Passage]]) -> str:
    data = [[(passage.words, passage.entities) for passage in part] for part in parts]
    digest = hashlib.sha256(ascii((settings, data)).encode())
    for weights in _frozen(tagger).values():
        digest.update(weights.cpu().contiguous().numpy().data)
    return digest.hexdigest()[:16]


def _transformers(tagger: RecipeTagger) -> list[Any]:
    return [part for part in tagger.modules() if isinstance(part, TransformerWordEmbeddings)]


def _length_for(tagger: RecipeTagger) -> Callable[[PassageSentence], int]:
    """A transformer pads word pieces, and other networks pad words."""
    if transformers := _transformers(tagger):
        return lambda sentence: len(transformers[0].tokenizer.tokenize(sentence.to_tokenized_string()))
    return len

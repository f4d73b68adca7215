"""Word vectors and character language models, trained on a team's own unlabelled messages."""

import hashlib
import math
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flair
import torch
from flair.models import LanguageModel

from maskwire.core.errors import SetupError
from maskwire.evaluation.corpus import read_texts
from maskwire.support.textfiles import numbered_lines
from maskwire.training.flair.embeddings import dictionary_of
from maskwire.training.flair.vectors import learn_vectors, write_vectors
from maskwire.training.loop import Stage, fit, in_bfloat16
from maskwire.training.recipe import Domain

_CHARACTERS_PER_ROW = 128
_ROWS_PER_BATCH = 32
_LARGEST_ALPHABET = 300


def read_messages(path: Path) -> list[str]:
    """JSON Lines with a `text`, or plain text with a message on each line."""
    lines = [line for _, line in numbered_lines(path)]
    if not lines:
        raise SetupError(f"{path} holds no messages")
    return list(read_texts(path).values()) if lines[0].lstrip().startswith(('{"', "{ ")) else lines


def domain_file(name: str, texts: Sequence[Sequence[str]], settings: Domain, seed: int, folder: Path) -> Path:
    """The file of `domain` (vectors), `domain-forward` or `domain-backward`. Trains it, unless `folder` has it."""
    digest = hashlib.sha256(ascii((name, settings, seed)).encode())
    for text in texts:
        digest.update(ascii(text).encode())
    path = folder / f"{name}-{digest.hexdigest()[:16]}.{'vec' if name == 'domain' else 'lm'}"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    if name == "domain":
        write_vectors(learn_vectors(texts, settings.dimensions, seed), path)
    else:
        stage = _language_stage(name, texts, settings, seed)
        fit(stage, seed, folder, digest.hexdigest())
        model: Any = stage.network
        model.save(path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    return path


def _language_stage(name: str, texts: Sequence[Sequence[str]], settings: Domain, seed: int) -> Stage[torch.Tensor]:
    forward = name == "domain-forward"
    # As Flair's embeddings read a text: its words with spaces between them, after a line break.
    stream = "".join(f"\n{' '.join(text)}" for text in texts)[:: 1 if forward else -1]
    if len(stream) <= _CHARACTERS_PER_ROW:
        raise SetupError("there are too few unlabelled messages to train a character model on")
    alphabet = dictionary_of(character for character, _ in Counter(stream).most_common(_LARGEST_ALPHABET))
    model = LanguageModel(alphabet, forward, settings.units, nlayers=1)

    def batches(index: int, count: int) -> Sequence[torch.Tensor]:
        starts = random.Random(f"{seed} {index}").choices(range(len(stream) - _CHARACTERS_PER_ROW), k=count)
        rows = [alphabet.get_idx_for_items(list(stream[start : start + _CHARACTERS_PER_ROW + 1])) for start in starts]
        return torch.tensor(rows, device=flair.device).T.chunk(math.ceil(count / _ROWS_PER_BATCH), dim=1)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        with in_bfloat16(flair.device):
            logits = model(batch[:-1], model.init_hidden(batch.shape[1]))[0]
        return torch.nn.functional.cross_entropy(logits.float().flatten(0, 1), batch[1:].flatten())

    rows = math.ceil(settings.epochs * len(stream) / _CHARACTERS_PER_ROW)
    # A wider network needs a lower rate.
    optimizer = torch.optim.Adam(model.parameters(), 0.064 / settings.units**0.5)
    return Stage(name, model, optimizer, rows, batches, loss)

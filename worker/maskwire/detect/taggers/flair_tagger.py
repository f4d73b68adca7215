"""Any Flair `SequenceTagger`."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import flair
import numpy as np
import torch
from flair.data import Sentence

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.flair_parts import RecipeTagger, freeze_memory
from maskwire.detect.taggers.languages import LanguageIdentifier
from maskwire.detect.taggers.protocol import COLUMNS, Calibration, Floats, TokenScores, split_scores
from maskwire.detect.taggers.simplify import Simplifier
from maskwire.detect.taggers.tag_map import TagMap
from maskwire.detect.taggers.torch_runner import budget_for
from maskwire.detect.taggers.windows import Window, text_windows
from maskwire.detect.words import word_bounds

WINDOW = 128
LONGEST_WORD = 60
START, STOP = "<START>", "<STOP>"
_BOOKKEEPING_TAGS = ("<unk>", START, STOP)


class FlairTagger:
    calibration = Calibration()

    def __init__(self, name: str, device: str, label_map: dict[str, str], languages: LanguageIdentifier) -> None:
        # Flair's warnings quote the sentence.
        logging.getLogger("flair").setLevel(logging.CRITICAL)
        flair.device = torch.device(device)
        try:
            self._model = RecipeTagger.load(name).eval()
        except Exception as error:  # Unpickling can raise anything.
            raise SetupError(f"cannot load {name} as a Flair SequenceTagger ({type(error).__name__})") from None
        freeze_memory(self._model)
        self._simplify = self._model.simplify if isinstance(self._model, RecipeTagger) else Simplifier()
        self.version = f"{Path(name).stem}-{_digest(Path(name))}" if Path(name).is_file() else name
        self.device = device
        self._languages = languages
        tags = self._model.label_dictionary.get_items()
        self._map = TagMap(["O" if tag in _BOOKKEEPING_TAGS else tag for tag in tags], label_map)
        self._budget = budget_for(device)

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        bounds = [word_bounds(text) for text in texts]
        words = [
            text[start:end][:LONGEST_WORD] for text, found in zip(texts, bounds, strict=True) for start, end in found
        ]
        counts = [len(found) for found in bounds]
        scores = np.zeros((len(words), COLUMNS), np.float32)
        self._budget.score(text_windows(counts, WINDOW), partial(self._run, words), scores)
        flat = np.array([pair for found in bounds for pair in found], np.int32).reshape(-1, 2)
        return self._languages.mark(texts, split_scores(counts, flat, scores))

    def _run(self, words: list[str], batch: Sequence[Window]) -> list[Floats]:
        texts = [self._simplify(words[window.start : window.end]) for window in batch]
        # Flair packs a batch longest first.
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index].tokens))
        sentences = [Sentence(texts[index].tokens) for index in order]
        with torch.no_grad(), torch.autocast(self.device, torch.float16, enabled=self.device == "cuda"):
            embedded, lengths = self._model._prepare_tensors(sentences)
            output = self._model.forward(embedded, lengths)
        if self._model.use_crf:
            probabilities = marginals(output[0].float(), lengths, self._model.label_dictionary)
        else:
            rows = output.float().softmax(-1).split(lengths.tolist())
            probabilities = torch.nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
        scores = dict(zip(order, self._map.scores(probabilities.cpu().numpy()), strict=True))
        return [scores[index][text.owners] for index, text in enumerate(texts)]


def marginals(steps: torch.Tensor, lengths: torch.Tensor, tags: Any) -> torch.Tensor:
    """Each tag's probability at each word, by the forward-backward algorithm. `steps` is [batch, word, to, from].

    Flair's own confidences look at the words so far only, and overstate the best path.
    """
    start, stop = tags.get_idx_for_item(START), tags.get_idx_for_item(STOP)
    # A step is emission plus transition. The emission is the same for a whole row, and cancels in the softmax.
    ending = steps[:, 0, stop]
    lengths = lengths.to(steps.device)[:, None]
    ahead = [steps[:, 0, :, start]]
    for word in range(1, steps.shape[1]):
        ahead.append((steps[:, word] + ahead[-1][:, None]).logsumexp(2))
    behind = [ending]
    for word in range(steps.shape[1] - 1, 0, -1):
        behind.append(torch.where(word < lengths, (steps[:, word] + behind[-1][:, :, None]).logsumexp(1), ending))
    return (torch.stack(ahead, 1) + torch.stack(behind[::-1], 1)).softmax(-1)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]

"""Any Hugging Face token-classification model, through torch."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.languages import LanguageIdentifier
from maskwire.detect.taggers.protocol import COLUMNS, Calibration, Floats, TokenScores, split_scores
from maskwire.detect.taggers.tag_map import TagMap
from maskwire.detect.taggers.torch_runner import budget_for, place, to_device
from maskwire.detect.taggers.windows import Window, text_windows
from maskwire.detect.words import word_bounds

# These models learnt from single sentences, and miss more deep inside a long input.
_WINDOW = 192


class HuggingFaceTagger:
    calibration = Calibration()

    def __init__(self, name: str, device: str, label_map: dict[str, str], languages: LanguageIdentifier) -> None:
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            model, loading = AutoModelForTokenClassification.from_pretrained(name, output_loading_info=True)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise SetupError(f"cannot load the model {name} from a folder or from Hugging Face: {reason}") from None
        if loading["missing_keys"] or not self._tokenizer.is_fast:
            raise SetupError(f"{name} is not a trained token-classification model with a fast tokenizer")
        config = model.config
        self.version = f"{name.rstrip('/').rpartition('/')[2]}-{(getattr(config, '_commit_hash', '') or 'local')[:12]}"
        self.device = device
        self._languages = languages
        self._map = TagMap([config.id2label[index] for index in range(config.num_labels)], label_map)
        self._model = place(model, device)
        self._budget = budget_for(device)
        probe = self._tokenizer("a", return_special_tokens_mask=True)
        special = probe["special_tokens_mask"]
        self._before = probe["input_ids"][: special.index(0)]
        self._after = probe["input_ids"][len(special) - special[::-1].index(0) :]
        # RoBERTa keeps two positions for itself.
        limit = min(self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512) - 2)
        self._window = min(_WINDOW, limit - len(self._before) - len(self._after))

    def tag(self, texts: Sequence[str]) -> list[TokenScores]:
        if not texts:
            return []
        encoded = self._tokenizer(list(texts), add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        tokens = list(chain.from_iterable(encoded["input_ids"]))
        lengths = [len(ids) for ids in encoded["input_ids"]]
        scores = np.zeros((len(tokens), COLUMNS), np.float32)
        self._budget.score(text_windows(lengths, self._window), partial(self._run, tokens), scores)
        scored = []
        for text, offsets, rows in zip(
            texts, encoded["offset_mapping"], np.split(scores, np.cumsum(lengths)[:-1]), strict=True
        ):
            bounds = np.array(word_bounds(text) if offsets else [], np.int32).reshape(-1, 2)
            # Such models are trained on a word's first token only.
            first = np.searchsorted([end for _, end in offsets], bounds[:, 0], "right").clip(max=len(offsets) - 1)
            scored += split_scores([len(bounds)], bounds, rows[first])
        return self._languages.mark(texts, scored)

    def _run(self, tokens: list[int], batch: Sequence[Window]) -> Floats:
        inputs = [self._before + tokens[window.start : window.end] + self._after for window in batch]
        lengths = np.array([len(ids) for ids in inputs])
        visible = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(visible.shape, self._tokenizer.pad_token_id or 0)
        padded[visible] = list(chain.from_iterable(inputs))
        with torch.inference_mode():
            mask = to_device(visible.astype(np.int32), self.device)
            logits = self._model(input_ids=to_device(padded, self.device), attention_mask=mask).logits
            return self._map.scores(logits[:, len(self._before) :].float().softmax(-1).cpu().numpy())

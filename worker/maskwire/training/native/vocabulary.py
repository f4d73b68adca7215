"""Cuts a pretrained model's vocabulary down to the pieces that the training languages need."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers.models import Unigram

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.unigram import SPECIAL_PIECES, WORD_START, cased_forms
from maskwire.detect.words import WORD
from maskwire.evaluation.corpus import Example

_SCRIPT_SHARE = 0.01


def pruned_vocabulary(tokenizer: Any, texts: Iterable[str], size: int) -> tuple[list[int], list[str]]:
    """Gives the ids of the pieces to keep, and their lines for `vocabulary.txt`. Raises SetupError.

    Kept are single characters that occur, then the pieces that the texts use most.
    """
    scored = _scored_pieces(tokenizer)
    special = [tokenizer.pad_token_id, tokenizer.unk_token_id, tokenizer.mask_token_id]
    splitter = Unigram([(piece, score) for piece, score in scored], tokenizer.unk_token_id, False)
    words = Counter(word for text in texts for word in WORD.findall(text) if len(word) < 40)
    characters = {WORD_START, *(character for word in words for form in cased_forms(word) for character in form)}
    uses: Counter[int] = Counter()
    for word, count in words.items():
        for form in cased_forms(word):
            for token in splitter.tokenize(WORD_START + form):
                uses[token.id] += count if form == word else 1

    def worth(index: int) -> tuple[bool, int, float]:
        piece, score = scored[index]
        return len(piece) == 1, uses[index], score

    # WordPiece has `,` and `##,`, which are one piece here.
    indexes = {piece: index for index, (piece, _) in enumerate(scored) if index not in special}
    usable = [index for piece, index in indexes.items() if piece and set(piece) <= characters]
    kept = sorted(sorted(usable, key=worth, reverse=True)[: size - len(special)])
    lines = [f"{piece}\t0" for piece in SPECIAL_PIECES] + [f"{scored[i][0]}\t{scored[i][1]:.2f}" for i in kept]
    return special + kept, lines


def _scored_pieces(tokenizer: Any) -> list[tuple[str, float]]:
    """A WordPiece vocabulary has no scores. With equal ones, a word is split into the fewest pieces."""
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    if model["type"] == "Unigram":
        return [(piece, score) for piece, score in model["vocab"]]
    if model["type"] != "WordPiece":
        raise SetupError("start_from: the model must split words by WordPiece or Unigram")
    pieces = sorted(model["vocab"], key=model["vocab"].get)
    return [(p[2:] if p.startswith("##") else WORD_START * p[0].isalnum() + p, -1.0) for p in pieces]


def scripts_of(texts: Iterable[Example]) -> tuple[str, ...]:
    """Gives the scripts in which a fair share of the messages begin."""
    first_letters = (next(filter(str.isalpha, example.text), "a") for example in texts)
    counts = Counter(unicodedata.name(letter, "?").split()[0].lower() for letter in first_letters)
    return tuple(script for script, count in counts.most_common() if count >= _SCRIPT_SHARE * counts.total())

"""Trains a Flair `SequenceTagger`."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

import flair
import torch
from flair import embeddings
from flair.data import Dictionary, Sentence
from flair.models import SequenceTagger

from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers.flair_tagger import LONGEST_WORD, WINDOW
from maskwire.detect.taggers.windows import length_batches
from maskwire.detect.words import word_bounds
from maskwire.errors import SetupError
from maskwire.labels import CLASSES, LABELS
from maskwire.training.corpus import Example
from maskwire.training.loop import Stage
from maskwire.training.mixture import Mixture
from maskwire.training.recipe import FlairNetwork
from maskwire.training.targets import word_targets
from maskwire.training.two_stage import stage_length

_TAG_TYPE = "ner"
_VOCABULARY_SAMPLE = 20_000
_LABEL_BY_BIT = {1 << CLASSES.index(label): label for label in LABELS}


def flair_stage(settings: FlairNetwork, mixture: Mixture, device: torch.device) -> Stage[list[Any]]:
    logging.getLogger("flair").setLevel(logging.CRITICAL)
    flair.device = device
    length = stage_length(settings, mixture)
    sample = mixture.draw("vocabulary", min(length, _VOCABULARY_SAMPLE))
    words = Counter(token.text for example in sample for sentence in _sentences(example) for token in sentence)
    # Flair joins embeddings in the order of their names, and some lose a given name when saved.
    stack = embeddings.StackedEmbeddings(
        [_embedding(name, words) for name in settings.embeddings], overwrite_names=False
    )
    tags = _dictionary(["O", *(f"{position}-{label}" for label in LABELS for position in "SBEI")], unknown=False)
    tagger = SequenceTagger(
        stack, tags, _TAG_TYPE, rnn_type=settings.rnn, hidden_size=settings.units, use_crf=settings.crf
    )
    optimizer = torch.optim.AdamW([p for p in tagger.parameters() if p.requires_grad], settings.learning_rate)

    def batches(index: int, count: int) -> list[list[Any]]:
        sentences = [sentence for example in mixture.draw(f"flair {index}", count) for sentence in _sentences(example)]
        groups = length_batches([len(sentence) for sentence in sentences], settings.batch_tokens)
        return [[sentences[member] for member in group] for group in groups]

    def loss(batch: list[Any]) -> torch.Tensor:
        summed: torch.Tensor = tagger.forward_loss(batch)[0]
        for sentence in batch:
            sentence.clear_embeddings()
        return summed / settings.batch_tokens

    return Stage("flair", tagger, optimizer, length, batches, loss)


def _sentences(example: Example) -> Iterator[Any]:
    """Flair has no partial labels: a word outside every span is taught as no entity."""
    normalized = Normalized(example.text)
    bounds = word_bounds(normalized.text)
    targets = word_targets(example, normalized, bounds)
    for first in range(0, len(bounds), WINDOW):
        sentence = Sentence(
            [normalized.text[start:end][:LONGEST_WORD] for start, end in bounds[first : first + WINDOW]]
        )
        entities: list[tuple[int, int, str]] = []
        for index, (allowed, begins) in enumerate(targets[first : first + WINDOW]):
            if label := _LABEL_BY_BIT.get(allowed):
                start = index if begins or not entities else entities.pop()[0]
                entities.append((start, index + 1, label))
        for start, end, label in entities:
            sentence[start:end].add_label(_TAG_TYPE, label)
        yield sentence


def _embedding(name: str, words: Counter[str]) -> Any:
    kind, _, source = name.partition(":")
    match kind, bool(source):
        case "words", False:
            return embeddings.OneHotEmbeddings(
                _dictionary([w for w, count in words.items() if count > 1]), embedding_length=100
            )
        case "characters", False:
            return embeddings.CharacterEmbeddings(_dictionary(sorted({letter for word in words for letter in word})))
        case "vectors", True:
            return embeddings.WordEmbeddings(source)
        case "flair", True:
            return embeddings.FlairEmbeddings(source)
        case "transformer", True:
            return embeddings.TransformerWordEmbeddings(source, fine_tune=True)
    raise SetupError(f"unknown embedding {name}; use words, characters, vectors:NAME, flair:NAME or transformer:NAME")


def _dictionary(items: list[str], unknown: bool = True) -> Any:
    dictionary = Dictionary(add_unk=unknown)
    for item in items:
        dictionary.add_item(item)
    return dictionary

"""A recipe's Flair network: how it is built, and what it predicts."""

import logging
import random
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flair
import torch

from maskwire.detect.taggers.flair_inputs import Normalizer
from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.detect.taggers.loading import FLAIR_FILE
from maskwire.detect.taggers.simplify import Simplifier
from maskwire.detect.taggers.windows import length_batches
from maskwire.evaluation.conlleval import entities_of
from maskwire.evaluation.corpus import Entity
from maskwire.training.flair.crf import CrfLoss, start_from_bioes
from maskwire.training.flair.embeddings import dictionary_of, stack_embeddings
from maskwire.training.flair.passages import Passage
from maskwire.training.flair.sentences import BATCH_TOKENS, PassageSentence, release
from maskwire.training.recipe import FlairNetwork

_TAG_TYPE = "ner"
_SAVED_SETTINGS = {"layers", "projection", "norms", "dropout", "embedding_dropout", "lowercase", "expand_contractions"}
_PASSAGES_FOR_NORMS = 1000


def use_device(device: str) -> None:
    # Flair's warnings quote the sentence.
    logging.getLogger("flair").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", category=FutureWarning, module="flair")
    flair.device = torch.device(device)


def build_tagger(settings: FlairNetwork, labels: Sequence[str], sample: Sequence[Passage], seed: int) -> RecipeTagger:
    """Embeddings that start from nothing take their words and characters from `sample`."""
    torch.manual_seed(seed)
    simplify = Simplifier(settings.lowercase, settings.expand_contractions)
    words = Counter(token for passage in sample for token in simplify(passage.words).tokens)
    # Character language models come with Flair's own ways: a linear map of the input, word and locked dropout.
    flair_system = any(entry.startswith(("flair:", "pooled:")) for entry in settings.embeddings)
    dropout, locked_dropout = settings.dropout, settings.locked_dropout or 0.0
    if flair_system and settings.locked_dropout is None:
        dropout, locked_dropout = 0.0, settings.dropout
    # BIOES asks whether an entity goes on: a one-way layer cannot know, and only a CRF keeps the answers consistent.
    tag_format, places = ("BIOES", "SBEI") if settings.crf else ("BIO", "BI")
    tagger = RecipeTagger(
        settings.model_dump(include=_SAVED_SETTINGS),
        embeddings=stack_embeddings(settings.embeddings, words),
        tag_dictionary=dictionary_of(["O", *(f"{place}-{label}" for label in labels for place in places)], False),
        tag_format=tag_format,
        tag_type=_TAG_TYPE,
        hidden_size=settings.units,
        use_crf=settings.crf,
        reproject_embeddings=flair_system or bool(settings.projection),
        word_dropout=0.05 if flair_system else 0.0,
        locked_dropout=locked_dropout,
        dropout=dropout,
    )
    if settings.crf:
        tags = tagger.label_dictionary.get_items()
        start_from_bioes(tagger.crf.transitions, tags)
        tagger.loss_function = CrfLoss(tags)
    if isinstance(tagger.normalizer, Normalizer):
        some = random.Random(seed).sample(sample, min(len(sample), _PASSAGES_FOR_NORMS))
        norms = dict(zip((part.name for part in tagger.embeddings.embeddings), settings.norms, strict=True))
        tagger.normalizer.fit(_embedded_words(tagger, some), [norms[name] for name in sorted(norms)])
    return tagger


def predict(tagger: RecipeTagger, sentences: Sequence[PassageSentence]) -> list[list[Entity]]:
    """The entities of each sentence's likeliest tags, in its passage's words, as published scores count them."""
    tagger.eval()
    found: list[list[Entity]] = [[] for _ in sentences]
    for indexes in length_batches([len(sentence) for sentence in sentences], BATCH_TOKENS):
        # Flair packs a batch longest first.
        indexes.reverse()
        batch = [sentences[index] for index in indexes]
        for index, tags in zip(indexes, _likeliest_tags(tagger, batch), strict=True):
            owners = sentences[index].owners
            found[index] = [(bisect_left(owners, s), bisect_left(owners, e), name) for s, e, name in entities_of(tags)]
        release(tagger, batch)
    return found


def save_tagger(tagger: RecipeTagger, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = (folder / FLAIR_FILE).with_suffix(".part")
    tagger.save(unfinished)
    unfinished.replace(folder / FLAIR_FILE)


@torch.no_grad()
def _embedded_words(tagger: RecipeTagger, passages: Sequence[Passage]) -> torch.Tensor:
    sentences = [PassageSentence(passage, tagger) for passage in passages]
    for indexes in length_batches([len(sentence) for sentence in sentences], BATCH_TOKENS):
        tagger.embeddings.embed([sentences[index] for index in indexes])
    return torch.stack([token.embedding for sentence in sentences for token in sentence])


@torch.no_grad()
def _likeliest_tags(tagger: RecipeTagger, sentences: list[Any]) -> list[list[str]]:
    embedded, lengths = tagger._prepare_tensors(sentences)
    output = tagger.forward(embedded, lengths)
    if tagger.use_crf:
        return [[tag for tag, _ in path] for path in tagger.viterbi_decoder.decode(output, False, sentences)[0]]
    tags = tagger.label_dictionary.get_items()
    return [[tags[index] for index in row.tolist()] for row in output.argmax(-1).split(lengths.tolist())]

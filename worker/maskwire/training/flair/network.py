"""A recipe's Flair network: how it is built, what it is taught, and what it predicts."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flair
import torch
from flair.data import Sentence

from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.detect.taggers.loading import FLAIR_FILE
from maskwire.detect.taggers.simplify import Simplifier
from maskwire.detect.taggers.windows import length_batches
from maskwire.evaluation.conlleval import entities_of
from maskwire.evaluation.corpus import Entity
from maskwire.training.flair.embeddings import dictionary_of, stack_embeddings
from maskwire.training.flair.passages import Passage
from maskwire.training.recipe import FlairNetwork

_TAG_TYPE = "ner"
_PREDICTED_TOKENS = 1024


def use_device(device: str) -> None:
    # Flair's warnings quote the sentence.
    logging.getLogger("flair").setLevel(logging.CRITICAL)
    flair.device = torch.device(device)


def build_tagger(settings: FlairNetwork, labels: Sequence[str], sample: Sequence[Passage], seed: int) -> RecipeTagger:
    """Embeddings that start from nothing take their words and characters from `sample`."""
    torch.manual_seed(seed)
    simplify = Simplifier(settings.lowercase, settings.expand_contractions)
    words = Counter(token for passage in sample for token in simplify(passage.words).tokens)
    # Character language models come with Flair's own ways: a linear map of the input, word and locked dropout.
    flair_system = any(entry.startswith(("flair:", "pooled:")) for entry in settings.embeddings)
    # BIOES asks whether an entity goes on: a one-way layer cannot know, and only a CRF keeps the answers consistent.
    tag_format, places = ("BIOES", "SBEI") if settings.crf else ("BIO", "BI")
    return RecipeTagger(
        settings.model_dump(include={"layers", "dropout", "lowercase", "expand_contractions"}),
        embeddings=stack_embeddings(settings.embeddings, words),
        tag_dictionary=dictionary_of(["O", *(f"{place}-{label}" for label in labels for place in places)], False),
        tag_format=tag_format,
        tag_type=_TAG_TYPE,
        hidden_size=settings.units,
        use_crf=settings.crf,
        reproject_embeddings=flair_system,
        word_dropout=0.05 if flair_system else 0.0,
        locked_dropout=settings.dropout if flair_system else 0.0,
        dropout=0.0 if flair_system else settings.dropout,
    )


def summed_loss(tagger: RecipeTagger, batch: Sequence[Passage]) -> torch.Tensor:
    sentences = []
    for passage in batch:
        tokens, owners = tagger.simplify(passage.words)
        sentences.append(Sentence(tokens))
        for start, end, label in passage.entities:
            sentences[-1][owners[start] : owners[end - 1] + 1].add_label(_TAG_TYPE, label)
    loss: torch.Tensor = tagger.forward_loss(sentences)[0]
    _release(sentences)
    return loss


def predict(tagger: RecipeTagger, passages: Sequence[Passage]) -> list[list[Entity]]:
    """The entities of each passage's likeliest tags, as published scores count them."""
    tagger.eval()
    simplified = [tagger.simplify(passage.words) for passage in passages]
    found: list[list[Entity]] = [[] for _ in passages]
    for batch in length_batches([len(text.tokens) for text in simplified], _PREDICTED_TOKENS):
        # Flair packs a batch longest first.
        batch.reverse()
        sentences = [Sentence(simplified[index].tokens) for index in batch]
        for index, tags in zip(batch, _likeliest_tags(tagger, sentences), strict=True):
            owners = simplified[index].owners
            found[index] = [(bisect_left(owners, s), bisect_left(owners, e), name) for s, e, name in entities_of(tags)]
        _release(sentences)
    return found


def save_tagger(tagger: RecipeTagger, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = (folder / FLAIR_FILE).with_suffix(".part")
    tagger.save(unfinished)
    unfinished.replace(folder / FLAIR_FILE)


@torch.no_grad()
def _likeliest_tags(tagger: RecipeTagger, sentences: list[Any]) -> list[list[str]]:
    embedded, lengths = tagger._prepare_tensors(sentences)
    output = tagger.forward(embedded, lengths)
    if tagger.use_crf:
        return [[tag for tag, _ in path] for path in tagger.viterbi_decoder.decode(output, False, sentences)[0]]
    tags = tagger.label_dictionary.get_items()
    return [[tags[index] for index in row.tolist()] for row in output.argmax(-1).split(lengths.tolist())]


def _release(sentences: list[Any]) -> None:
    """A sentence and its tokens refer to each other, so their tensors would wait for the garbage collector."""
    for sentence in sentences:
        sentence.clear_embeddings()

"""Passages as Flair's sentences, which keep their frozen embeddings from one epoch to the next."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from flair.data import Sentence
from flair.embeddings import FlairEmbeddings, WordEmbeddings

from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.detect.taggers.windows import length_batches
from maskwire.training.flair.passages import Passage
from maskwire.training.progress import progress

log = logging.getLogger(__name__)
BATCH_TOKENS = 1024
_CACHE_BYTES = 4 * 2**30


class PassageSentence(Sentence):  # type: ignore[misc]
    """`owners` has the first token of each of the passage's words. `cached` names the embeddings that it keeps."""

    def __init__(self, passage: Passage, tagger: RecipeTagger) -> None:
        tokens, self.owners = tagger.simplify(passage.words)
        super().__init__(tokens)
        self.entities = passage.entities
        self.cached: frozenset[str] = frozenset()
        for start, end, label in passage.entities:
            self[self.owners[start] : self.owners[end - 1] + 1].add_label(tagger.label_type, label)


def cache_frozen_embeddings(tagger: RecipeTagger, sentences: Sequence[PassageSentence]) -> None:
    """Embeds as many of the sentences as fit in the cache. The others are embedded anew in each epoch."""
    frozen = [part for part in tagger.modules() if isinstance(part, FlairEmbeddings | WordEmbeddings)]
    if not frozen:
        return
    names = frozenset(part.name for part in frozen)
    room = _CACHE_BYTES // (torch.float32.itemsize * sum(part.embedding_length for part in frozen))
    kept = [sentence for sentence in sentences if (room := room - len(sentence)) >= 0]
    log.info("keeping the frozen embeddings of %d of %d texts in memory", len(kept), len(sentences))
    with progress("embedding", sum(map(len, kept))) as advance:
        for indexes in length_batches([len(sentence) for sentence in kept], BATCH_TOKENS):
            batch = [kept[index] for index in indexes]
            for part in frozen:
                part.embed(batch)
            for sentence in batch:
                sentence.cached = names
                for token in sentence:
                    _own_copies(token)
            advance(sum(map(len, batch)))


def release(tagger: RecipeTagger, sentences: Iterable[PassageSentence]) -> None:
    """Drops the embeddings that are not cached. Flair would reuse even the pooled ones, which change."""
    names = frozenset(tagger.embeddings.get_names())
    for sentence in sentences:
        sentence.clear_embeddings(list(names - sentence.cached))


def _own_copies(token: Any) -> None:
    """Flair's vector is a view, which keeps the state at every character of its batch in memory."""
    token._embeddings = {name: vector.to("cpu", copy=True) for name, vector in token._embeddings.items()}

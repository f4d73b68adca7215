"""The embeddings that a recipe names, as Flair's classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from flair import embeddings
from flair.data import Dictionary

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.flair_parts import CharacterCnn, FrozenPooledEmbeddings
from maskwire.training.flair.vectors import read_vectors

_GENSIM_SUFFIXES = (".bin", ".gensim", ".kv")


def stack_embeddings(names: Sequence[str], words: Counter[str]) -> Any:
    # Flair joins embeddings in the order of their names, and some lose a given name when saved.
    parts = [_embedding(entry, f"{index}-{entry.partition(':')[0]}", words) for index, entry in enumerate(names)]
    return embeddings.StackedEmbeddings(parts, overwrite_names=False)


def dictionary_of(items: Iterable[str], unknown: bool = True) -> Any:
    dictionary = Dictionary(add_unk=unknown)
    for item in items:
        dictionary.add_item(item)
    return dictionary


def _embedding(entry: str, name: str, words: Counter[str]) -> Any:
    kind, _, source = entry.partition(":")
    alphabet = "".join(sorted({letter for word in words for letter in word}))
    if kind == "words":
        repeated = dictionary_of(word for word, count in words.items() if count > 1)
        return embeddings.OneHotEmbeddings(repeated, embedding_length=100)
    if kind == "characters":
        return embeddings.CharacterEmbeddings(dictionary_of(alphabet), name=name)
    if kind == "character-cnn":
        return CharacterCnn(alphabet, name)
    if source.startswith((".", "/", "~")):
        source = str(Path(source).expanduser())
        if not Path(source).exists():
            raise SetupError(f"embedding {kind}: there is nothing at {source}")
    try:
        return _pretrained(kind, source, name)
    except SetupError:
        raise
    except Exception as error:  # Downloading and unpickling can raise anything.
        raise SetupError(
            f"cannot load or download the embedding {entry} ({type(error).__name__}); "
            f"give a local copy with --weights {source}=PATH"
        ) from None


def _pretrained(kind: str, source: str, name: str) -> Any:
    if kind == "transformer":
        return embeddings.TransformerWordEmbeddings(source, fine_tune=True, name=name)
    if kind == "vectors":
        return _vectors(source, name)
    contextual = embeddings.FlairEmbeddings(source, name=name).requires_grad_(False)
    return FrozenPooledEmbeddings(contextual) if kind == "pooled" else contextual


def _vectors(source: str, name: str) -> Any:
    path = Path(source)
    if not path.is_file() or path.suffix in _GENSIM_SUFFIXES:
        return embeddings.WordEmbeddings(source, name=name)
    vectors = read_vectors(path)
    table = torch.from_numpy(np.stack(list(vectors.values())))
    vocabulary = {word: row for row, word in enumerate(vectors)}
    loaded = embeddings.WordEmbeddings(None, vocab=vocabulary, embedding_length=table.shape[1], name=name)
    # The last row stays zero, for unknown words.
    loaded.embedding.weight[:-1] = table
    return loaded

"""Word vectors: their text files, and learning them from unlabelled messages."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.protocol import Floats
from maskwire.support.textfiles import numbered_lines

_WORDS_TO_READ = 10_000_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 5, 200
_MOST_WORDS = 100_000


def read_vectors(path: Path) -> dict[str, Floats]:
    """The text format of GloVe, or that of fastText and word2vec, whose first line holds two sizes.

    Gensim's reader fails on GloVe's words that hold spaces, and takes a line cut short after one number as whole.
    """
    vectors: dict[str, Floats] = {}
    width = 0
    for number, line in numbered_lines(path):
        if not width and (sizes := re.fullmatch(r"\d+ (\d+) *", line)):
            width = int(sizes[1])
            continue
        width = width or line.rstrip(" ").count(" ")
        # From the right, since some of GloVe's words hold spaces.
        word, *values = line.rstrip(" ").rsplit(" ", width)
        try:
            vector = np.array(values, np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if not 0 < len(vector) == width or not np.isfinite(vector).all():
            raise SetupError(f"{path}:{number}: expected a word, then as many numbers as on every other line")
        vectors.setdefault(word, vector)
    if not vectors:
        raise SetupError(f"{path} holds no word vectors")
    return vectors


def write_vectors(vectors: Mapping[str, Floats], path: Path) -> None:
    table = KeyedVectors(len(next(iter(vectors.values()))))
    table.add_vectors(list(vectors), list(vectors.values()))
    table.save_word2vec_format(str(path.with_suffix(".part")))
    path.with_suffix(".part").replace(path)


def learn_vectors(texts: Sequence[Sequence[str]], dimensions: int, seed: int) -> dict[str, Floats]:
    """Trains skip-grams. The fewer the words, the more often they are read."""
    # Flair looks an unknown word up again in lower case, with 0 for each digit.
    folded = [[re.sub(r"\d", "0", word.lower()) for word in text] for text in texts]
    # One worker, since several would make the result depend on their timing.
    model = Word2Vec(vector_size=dimensions, sg=1, min_count=2, max_final_vocab=_MOST_WORDS, workers=1, seed=seed)
    model.build_vocab(folded)
    if len(model.wv) < 2:
        raise SetupError("there are too few unlabelled messages to learn word vectors from")
    epochs = min(max(_WORDS_TO_READ // model.corpus_total_words, _FEWEST_EPOCHS), _MOST_EPOCHS)
    model.train(folded, total_examples=len(folded), epochs=epochs)
    # Around nought, and at about the scale of GloVe's numbers.
    centred = model.wv.vectors - model.wv.vectors.mean(0)
    return dict(zip(model.wv.index_to_key, centred / (2 * centred.std()), strict=True))

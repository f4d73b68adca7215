"""Word vectors: their text files, and learning them from unlabelled messages."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.protocol import Floats
from maskwire.support.textfiles import numbered_lines

_CONTEXT = 5
_MOST_WORDS = 100_000


def read_vectors(path: Path) -> dict[str, Floats]:
    """The text format of GloVe, or that of fastText and word2vec, whose first line holds two sizes."""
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
    unfinished = path.with_suffix(".part")
    with unfinished.open("w", encoding="utf-8") as file:
        print(len(vectors), len(next(iter(vectors.values()))), file=file)
        for word, vector in vectors.items():
            print(word, *(f"{value:.5g}" for value in vector.tolist()), file=file)
    unfinished.replace(path)


def learn_vectors(texts: Sequence[Sequence[str]], dimensions: int) -> dict[str, Floats]:
    """Factorizes the positive mutual information of neighbours, which needs less text and time than skip-grams."""
    # Flair looks an unknown word up again in lower case, with 0 for each digit.
    folded = [[re.sub(r"\d", "0", word.lower()) for word in text] for text in texts]
    frequent = Counter(word for text in folded for word in text).most_common(_MOST_WORDS)
    places = {word: place for place, (word, count) in enumerate(frequent) if count > 1}
    stream = torch.tensor([places.get(word, -1) for text in folded for word in (*text, *[""] * _CONTEXT)])
    shape = (len(places), len(places))
    together = _sparse(torch.empty(2, 0, dtype=torch.long), torch.empty(0), shape)
    for distance in range(1, _CONTEXT + 1):
        pairs = torch.stack([stream[:-distance], stream[distance:]])
        pairs = pairs[:, (pairs >= 0).all(0)]
        seen = _sparse(pairs, torch.full(pairs.shape[1:], 1 / distance), shape)
        together = (together + seen + seen.t()).coalesce()
    (words, contexts), counts = together.indices(), together.values()
    if not len(counts):
        raise SetupError("there are too few unlabelled messages to learn word vectors from")
    totals = torch.zeros(len(places)).index_add(0, words, counts)
    # Flattened, so that a rare neighbour does not look telling by chance.
    chance = totals**0.75 / (totals**0.75).sum()
    information = (counts / totals[words] / chance[contexts]).log().clamp(min=0)
    matrix = _sparse(together.indices(), information, shape)
    directions, strengths, _ = torch.svd_lowrank(matrix, min(dimensions, len(places)), niter=4)
    # At about the scale of GloVe's numbers.
    vectors = torch.nn.functional.normalize(directions * strengths.sqrt()) * len(strengths) ** 0.5 / 2
    return dict(zip(places, vectors.numpy(), strict=True))


def _sparse(indexes: torch.Tensor, values: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    return torch.sparse_coo_tensor(indexes, values, shape, check_invariants=True).coalesce()

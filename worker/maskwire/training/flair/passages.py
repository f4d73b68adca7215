"""What a Flair network is trained on: a run of words, with its entities in word offsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from maskwire.core.labels import CLASSES, LABELS
from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers.flair_tagger import LONGEST_WORD, WINDOW
from maskwire.detect.words import word_bounds
from maskwire.evaluation.conlleval import entities_of
from maskwire.evaluation.corpus import Entity, Example, column_sentences
from maskwire.support.textfiles import numbered_lines
from maskwire.training.targets import word_targets

_LABEL_BY_BIT = {1 << CLASSES.index(label): label for label in LABELS}


@dataclass(frozen=True)
class Passage:
    words: list[str] = field(repr=False)
    entities: list[Entity]


def passages_of(examples: Iterable[Example]) -> list[Passage]:
    """In the words that the worker reads. Flair has no partial labels: a word outside every span is no entity."""
    return [passage for example in examples for passage in _windows(example)]


def read_columns(path: Path) -> list[Passage]:
    """A CoNLL file with its own tokens and classes."""
    return [
        Passage([word for _, word, _ in rows], entities_of([tag for _, _, tag in rows]))
        for rows in column_sentences(path, numbered_lines(path))
    ]


def _windows(example: Example) -> Iterator[Passage]:
    normalized = Normalized(example.text)
    bounds = word_bounds(normalized.text)
    targets = word_targets(example, normalized, bounds)
    for first in range(0, len(bounds), WINDOW):
        entities: list[Entity] = []
        for index, (allowed, begins) in enumerate(targets[first : first + WINDOW]):
            if label := _LABEL_BY_BIT.get(allowed):
                start = index if begins or not entities else entities.pop()[0]
                entities.append((start, index + 1, label))
        words = [normalized.text[start:end][:LONGEST_WORD] for start, end in bounds[first : first + WINDOW]]
        yield Passage(words, entities)

"""Entities from tags, and their scores, by the method of the CoNLL shared tasks' `conlleval` script."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from maskwire.core.labels import split_tag
from maskwire.evaluation.corpus import Entity


class Scores(NamedTuple):
    """In percent, over all entities together."""

    precision: float
    recall: float
    f1: float


def entities_of(tags: Sequence[str]) -> list[Entity]:
    """Gives a sentence's entities, in word offsets, from IOB1, IOB2 or BIOES. A tag that continues none starts one."""
    entities: list[Entity] = []
    open_label = None
    for index, tag in enumerate(tags):
        position, label = split_tag(tag)
        if label != "O":
            continues = label == open_label and position not in ("B", "S", "U")
            entities.append((entities.pop()[0] if continues else index, index + 1, label))
        open_label = None if position in ("E", "L", "S", "U") else label
    return entities


def score(true: Iterable[Sequence[Entity]], predicted: Iterable[Sequence[Entity]]) -> Scores:
    """Takes the entities of each sentence. One is right only with both its bounds and its label."""
    right = wanted = found = 0
    for theirs, ours in zip(true, predicted, strict=True):
        right += len(set(theirs) & set(ours))
        wanted += len(theirs)
        found += len(ours)
    if not right:
        return Scores(0.0, 0.0, 0.0)
    return Scores(100 * right / found, 100 * right / wanted, 200 * right / (found + wanted))

"""Trains the language identifier of `detect/taggers/languages.py`."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwire.core.labels import UNDETERMINED
from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers.languages import SEQUENCES, SHORT_TEXT, telling_words, word_rows
from maskwire.detect.taggers.lexicon import Lexicon
from maskwire.evaluation.corpus import Example, read_unlabelled
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.messages import read_wordings
from maskwire.training.generator.noise import plain_letters
from maskwire.training.loop import Stage
from maskwire.training.mixture import Mixture, is_held_out
from maskwire.training.recipe import IdentifierSchedule

_WIDTH, _HIDDEN = 16, 96
_BATCH = 250
_LEARNING_RATE = 0.01
_OTHER_SHARE = 0.3
_SEQUENCE_DROPOUT = 0.35
_NAMED = ("PERSON", "LOCATION", "ORGANIZATION")


class Texts(NamedTuple):
    """A batch. `starts` says where each text begins in `rows`, and `weights` how much each row counts."""

    rows: Tensor
    starts: Tensor
    weights: Tensor
    languages: Tensor


class Identifier(nn.Module):
    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.names = names
        self.table = nn.EmbeddingBag(SEQUENCES, _WIDTH, mode="sum")
        self.hidden = nn.Linear(_WIDTH, _HIDDEN)
        self.head = nn.Linear(_HIDDEN, len(names))
        nn.init.zeros_(self.table.weight)

    def forward(self, texts: Texts) -> Tensor:
        logits: Tensor = self.head(self.hidden(self.table(texts.rows, texts.starts, texts.weights)).relu())
        return logits


def identifier_stage(
    mixture: Mixture, lexicon: Lexicon, schedule: IdentifierSchedule, data: Path | None, seed: int
) -> tuple[Identifier, Stage[Texts]]:
    own = mixture.languages()
    others = _other_languages(schedule, data, own)
    real: dict[str, list[str]] = defaultdict(list)
    for example in mixture.texts():
        real[example.language].append(example.text)
    network = Identifier([UNDETERMINED, *own, *sorted(others)])
    rows_of = cache(lambda word: word_rows(word, lexicon))

    def batches(index: int, count: int) -> list[Texts]:
        dice = Dice(f"{seed} identifier {index}")
        drawn = [example for example in mixture.draw(f"identifier {index}", count) if example.language]
        samples = [_sample(dice, example, real, others) for example in drawn]
        texts = [([rows_of(word) for word in words], network.names.index(name)) for words, name in samples if words]
        return [_batch(dice, texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)]

    def loss(texts: Texts) -> Tensor:
        return functional.cross_entropy(network(texts), texts.languages)

    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, fused=True)
    return network, Stage("identifier", network, optimizer, schedule.examples, batches, loss)


def _other_languages(schedule: IdentifierSchedule, data: Path | None, own: list[str]) -> dict[str, list[str]]:
    folder = MODELS / "other-languages"
    texts = {path.stem: [w.template for w in read_wordings(folder, files=path.name)] for path in folder.glob("*.txt")}
    for example in read_unlabelled((data or Path()) / schedule.other) if schedule.other else ():
        if not is_held_out(example.text, schedule.held_out):
            texts.setdefault(example.language, []).append(example.text)
    return {language: texts[language] for language in sorted(texts) if language not in own}


def _sample(
    dice: Dice, drawn: Example, real: dict[str, list[str]], others: dict[str, list[str]]
) -> tuple[list[str], str]:
    """Gives some words and their language. Names stand in texts of any language, and by themselves are of none."""
    names = _words(" ".join(text for text, label in drawn.parts() if label in _NAMED))
    if dice.chance(_OTHER_SHARE):
        language = dice.choices(list(others), [len(texts) ** 0.5 for texts in others.values()])[0]
        words = _some(dice, _words(_typed(dice, dice.choice(others[language]))), fewest=2)
        return words + names[: len(words) // 3] * dice.chance(0.3), language
    if names and dice.chance(0.12):
        return names, UNDETERMINED
    if dice.chance(0.35):
        language = dice.choice(sorted(real))
        return _some(dice, _words(_typed(dice, dice.choice(real[language]))), fewest=1), language
    plain = _words(" ".join(text for text, label in drawn.parts() if not label))
    if drawn.language != "en" and dice.chance(0.1) and "en" in real:
        plain += _words(dice.choice(real["en"]))[: len(plain)]
    if not plain:
        return names, UNDETERMINED
    return _some(dice, plain, fewest=1) + names * dice.chance(0.7), drawn.language


def _typed(dice: Dice, text: str) -> str:
    return plain_letters([(text, None)])[0][0] if dice.chance(0.1) else text


def _words(text: str) -> list[str]:
    return telling_words(Normalized(text).text)


def _some(dice: Dice, words: list[str], fewest: int) -> list[str]:
    count = len(words) if dice.chance(0.6) else dice.randint(fewest, 8)
    start = dice.randint(0, max(0, len(words) - count))
    return words[start : start + count]


def _batch(dice: Dice, texts: list[tuple[list[list[int]], int]]) -> Texts:
    """Some words pass for unknown ones, and some sequences are left out, as in text that training never saw."""
    rows: list[int] = []
    weights: list[float] = []
    starts = []
    for words, _ in texts:
        starts.append(len(rows))
        for commonness, whole, *sequences in words:
            kept = [row for row in sequences if not dice.chance(_SEQUENCE_DROPOUT)]
            unknown = commonness < 3 and dice.chance(0.15)
            kept += [whole] * (not unknown)
            weight = (len(sequences) + 1) ** -0.5 / (1 - _SEQUENCE_DROPOUT)
            rows += [0 if unknown else commonness, *kept]
            weights += [value / (len(words) + SHORT_TEXT) for value in (1, *[weight] * len(kept))]
    return Texts(*map(torch.tensor, (rows, starts, weights, [language for _, language in texts])))

"""The stream of training messages that a recipe describes, and the slice that is kept out of it."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from maskwire.core.errors import SetupError
from maskwire.detect.words import ALNUM_RUN
from maskwire.evaluation.corpus import ALL_LABELS, Example, read_corpus, read_unlabelled
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import SLOT, Generator, Wording, read_wordings
from maskwire.training.recipe import Generated, Recipe, Source

_JOINED_SHARE = 0.03
# In a Flair network's epoch, which is drawn only once.
_FEWEST_JOINED = 12


class Pool(NamedTuple):
    items: Sequence[Example | Wording]
    share: float
    vary: bool = False


def is_held_out(text: str, share: float) -> bool:
    """Decided by the letters alone, so that copies of a message fall on one side."""
    letters = re.sub(r"[\W\d_]+", "", text.lower())
    return int.from_bytes(hashlib.sha256(letters.encode()).digest()[:4]) < share * 2**32


class Mixture:
    def __init__(self, recipe: Recipe, data: Path | None) -> None:
        self._recipe = recipe
        self._pools: list[Pool] = []
        # Messages with some or all of their labels missing, which the large network fills in.
        self._incomplete: list[Pool] = []
        self.held_out: dict[str, list[Example]] = {}
        self.size = 0
        lists = recipe.generator.lists if recipe.generator else ()
        if data is None and (recipe.sources or lists):
            raise SetupError("this recipe needs --data")
        data = data or Path()
        self.lists = Lists([data / folder for folder in ([lists] if isinstance(lists, str) else lists)])
        self._dice = Dice(recipe.seed)
        self._generator = Generator(self._dice, self.lists)
        for source in recipe.sources:
            for language in source.languages:
                self._add_source(source, language, data)
        self._real_share = sum(pool.share for pool in self._pools)
        if recipe.generator:
            self._add_wordings(recipe.generator)
        if not self._pools:
            raise SetupError("this recipe has no labelled messages")

    def examples_per_epoch(self) -> float:
        if not self._real_share:
            return sum(len(pool.items) for pool in self._pools)
        return self.size * sum(pool.share for pool in self._pools) / self._real_share

    def languages(self) -> list[str]:
        """Gives the languages of the messages."""
        return sorted({item.language for pool in self._pools for item in pool.items})

    def draw(self, seed: str, count: int) -> list[Example]:
        """Gives the same messages for the same seed, whatever was drawn before."""
        self._dice.seed(f"{self._recipe.seed} {seed}")
        return [self._joined() if self._dice.chance(_JOINED_SHARE) else self._one(self._pools) for _ in range(count)]

    def epoch(self) -> list[Example]:
        """Gives each pool's share of an epoch, repeating no message before it must, and then some joined messages."""
        self._dice.seed(f"{self._recipe.seed} epoch")
        per_share = self.examples_per_epoch() / sum(pool.share for pool in self._pools)
        examples = [
            self._example(pool, item)
            for pool in self._pools
            for item in islice(cycle(self._dice.sample(pool.items, len(pool.items))), round(pool.share * per_share))
        ]
        return examples + [self._joined() for _ in range(max(round(_JOINED_SHARE * len(examples)), _FEWEST_JOINED))]

    def draw_incomplete(self, seed: str, count: int) -> list[Example]:
        """Like `draw`, but gives messages that lack labels, and none if the sources have none."""
        self._dice.seed(f"{self._recipe.seed} {seed}")
        return [self._one(self._incomplete) for _ in range(count)] if self._incomplete else []

    def fingerprint(self) -> str:
        sample = [(example.text, example.spans) for example in self.draw("fingerprint", 2000)]
        return hashlib.sha256(ascii((self.size, sample)).encode()).hexdigest()

    def texts(self) -> Iterator[Example]:
        """Gives each message once, with its labels if it has any, and each wording without its slots."""
        seen = set()
        for item in (item for pool in (*self._pools, *self._incomplete) for item in pool.items):
            if isinstance(item, Wording):
                yield Example(item.id, SLOT.sub(" ", item.template), language=item.language)
            elif item.text not in seen:
                seen.add(item.text)
                yield item

    def _add_source(self, source: Source, language: str, data: Path) -> None:
        path = data / source.path.replace("{language}", language)
        examples = [
            e if e.language else dataclasses.replace(e, language=language) for e in self._read(source, language, path)
        ]
        kept: list[Example] = []
        for example in examples:
            if not source.held_out or not is_held_out(example.text, source.held_out):
                kept.append(example)
            elif example.labelled and source.labels == "given":
                self.held_out.setdefault(source.name, []).append(example)
        labelled = [example for example in kept if example.labelled or example.spans]
        if not (kept if source.labels == "none" else labelled):
            raise SetupError(f"{path} has too few messages to train on")
        if labelled:
            self.size += len(labelled)
            weighted = [example for example in labelled for _ in range(source.entity_weight if example.spans else 1)]
            self._pools.append(Pool(weighted, source.share / len(source.languages), source.vary))
        distilled = source.share if source.distilled is None else source.distilled
        if distilled and (incomplete := [example for example in kept if example.labelled != ALL_LABELS]):
            self._incomplete.append(Pool(incomplete, distilled / len(source.languages)))

    def _read(self, source: Source, language: str, path: Path) -> list[Example]:
        if source.labels == "given" and not source.spans:
            return read_corpus(path, self._recipe.label_map)
        examples = read_unlabelled(path)
        if source.labels == "capitals":
            return [_labelled_by_capitals(example) for example in examples]
        if source.spans:
            spans = MODELS / "labels" / source.spans.replace("{language}", language)
            labelled = {example.id: example for example in read_corpus(spans, texts=path)}
            return [labelled.get(example.id, example) for example in examples]
        return examples

    def _add_wordings(self, generated: Generated) -> None:
        others = [language for language in generated.languages if language != "en"]
        shares = {"en": generated.english if others else 1.0}
        shares |= {language: (1 - generated.english) / len(others) for language in others}
        for language, share in shares.items():
            if not (wordings := read_wordings(MODELS / "wordings" / language, language)):
                raise SetupError(f"generator.languages: there are no wordings for {language}")
            unseen = [wording for wording in wordings if is_held_out(wording.template, generated.held_out)]
            self._pools.append(Pool(sorted(set(wordings) - set(unseen)), generated.share * share))
            if generated.held_out:
                written = read_wordings(MODELS / "held-out", language, f"{language}.txt")
                self.held_out[f"written-{language}"] = [self._generator.fill(w, noisy=False) for w in written]
                self.held_out.setdefault("unseen-wordings", []).extend(map(self._generator.fill, unseen))
        for wording in read_wordings(MODELS / "wordings" / "held-out") if generated.held_out else ():
            name = f"written-{wording.id.partition('-')[0]}"
            self.held_out.setdefault(name, []).append(self._generator.fill(wording, noisy=False))

    def _one(self, pools: list[Pool]) -> Example:
        pool = self._dice.choices(pools, [pool.share for pool in pools])[0]
        return self._example(pool, pool.items[self._dice.randrange(len(pool.items))])

    def _example(self, pool: Pool, item: Example | Wording) -> Example:
        if isinstance(item, Wording):
            return self._generator.fill(item)
        return self._generator.vary(item) if pool.vary else item

    def _joined(self) -> Example:
        """Several messages as one, so that the far end of a window is trained too, and a change of language."""
        examples = [self._one(self._pools) for _ in range(self._dice.randint(2, 5))]
        gap = (self._dice.one(" |\n|. "), None)
        parts = [part for example in examples for part in (*example.parts(), gap)]
        return Example.from_parts("joined", parts, frozenset.intersection(*(e.labelled for e in examples)))


def _labelled_by_capitals(example: Example) -> Example:
    """In carefully written text, a word in lower case is no name. Of the other words, nothing is known."""
    unknown = tuple(word.span() for word in ALNUM_RUN.finditer(example.text) if not word[0].islower())
    return dataclasses.replace(example, labelled=ALL_LABELS - {"DATE", "TIME"}, ignore=unknown)

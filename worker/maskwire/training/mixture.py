"""The stream of training messages that a recipe describes, and the slice that is kept out of it."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from maskwire.core.errors import SetupError
from maskwire.detect.normalize import Normalized
from maskwire.detect.taggers import encoding
from maskwire.detect.words import WORD
from maskwire.evaluation.corpus import Example, read_corpus, read_texts
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import SLOT, Generator, Wording, read_wordings
from maskwire.training.recipe import Recipe, Source

_JOINED_SHARE = 0.03
_FREQUENCY_STEPS = (3, 20, 300)


def is_held_out(text: str, share: float) -> bool:
    """Decided by the letters alone, so that copies of a message fall on one side."""
    letters = re.sub(r"[\W\d_]+", "", text.lower())
    return int.from_bytes(hashlib.sha256(letters.encode()).digest()[:4]) < share * 2**32


class Mixture:
    def __init__(self, recipe: Recipe, data: Path | None) -> None:
        self._recipe = recipe
        self._pools: list[list[Example] | list[Wording]] = []
        self._shares = [source.share for source in recipe.sources]
        self.held_out: dict[str, list[Example]] = {}
        self.unlabelled: list[Example] = []
        self.size = 0
        lists = recipe.generator and recipe.generator.lists
        if data is None and (recipe.sources or lists):
            raise SetupError("this recipe needs --data")
        self._lists = Lists(data / lists if data and lists else None)
        self._dice = Dice(recipe.seed)
        self._generator = Generator(self._dice, self._lists)
        for source in recipe.sources:
            self._add_source(source, (data or Path()) / source.path)
        if recipe.generator:
            self._add_wordings(recipe.generator.held_out, recipe.generator.languages)
            self._shares.append(recipe.generator.share)

    def examples_per_epoch(self) -> float:
        sources = sum(source.share for source in self._recipe.sources)
        return self.size * sum(self._shares) / sources if sources else len(self._pools[-1])

    def draw(self, seed: str, count: int) -> list[Example]:
        """The same messages for the same seed, whatever was drawn before."""
        self._dice.seed(f"{self._recipe.seed} {seed}")
        return [self._joined() if self._dice.chance(_JOINED_SHARE) else self._one() for _ in range(count)]

    def fingerprint(self) -> str:
        sample = [(example.text, example.spans) for example in self.draw("fingerprint", 2000)]
        return hashlib.sha256(ascii((self.size, sample)).encode()).hexdigest()

    def lexicon(self) -> encoding.Lexicon:
        texts = {example.text for example in self.unlabelled}
        for pool in self._pools:
            texts.update(SLOT.sub(" ", item.template) if isinstance(item, Wording) else item.text for item in pool)
        counts = Counter(word for text in texts for word in _folded_words(Normalized(text).text))
        entries = {
            word: encoding.FREQUENCY * sum(count >= step for step in _FREQUENCY_STEPS)
            for word, count in counts.items()
            if count >= _FREQUENCY_STEPS[0]
        }
        for bit, public, own in (
            (encoding.GIVEN_NAME, "given_names", ("given-", "nickname")),
            (encoding.SURNAME, "surnames", ("surname-",)),
            (encoding.CITY, "cities", ("city", "country", "district")),
            (encoding.BRAND, "brands", ("app", "bank", "shop", "telco", "wallet", "courier")),
        ):
            groups = [
                *self._lists.public.get(public, []),
                *(v for k, v in self._lists.own.items() if k.startswith(own)),
            ]
            for name in {name for group in groups for name in group}:
                words = _folded_words(name)
                if len(words) == 1 or bit == encoding.GIVEN_NAME:
                    entries.update({word: entries.get(word, 0) | bit for word in words})
        return encoding.Lexicon.build(dict(sorted(entries.items())))

    def _add_source(self, source: Source, path: Path) -> None:
        if source.spans:
            examples = read_corpus(MODELS / "labels" / source.spans, texts=path)
            labelled = {example.id for example in examples}
            self.unlabelled += [
                Example(name, text, labelled=frozenset())
                for name, text in read_texts(path).items()
                if name not in labelled and not is_held_out(text, source.held_out)
            ]
        else:
            examples = read_corpus(path, self._recipe.label_map)
        kept = [example for example in examples if not is_held_out(example.text, source.held_out)]
        if not kept:
            raise SetupError(f"{path} has too few messages to train on")
        if len(kept) < len(examples):
            self.held_out[source.name] = [e for e in examples if is_held_out(e.text, source.held_out)]
        self.size += len(kept)
        self._pools.append([example for example in kept for _ in range(source.entity_weight if example.spans else 1)])

    def _add_wordings(self, held_out: float, languages: Sequence[str]) -> None:
        wordings = read_wordings(MODELS / "wordings")
        for language in languages:
            if not (more := read_wordings(MODELS / "wordings" / language, language)):
                raise SetupError(f"generator.languages: there are no wordings for {language}")
            wordings += more
        self._pools.append([wording for wording in wordings if not is_held_out(wording.template, held_out)])
        if held_out:
            unseen = [wording for wording in wordings if is_held_out(wording.template, held_out)]
            self.held_out["unseen-wordings"] = [self._generator.fill(wording) for wording in unseen * 2]
            written = read_wordings(MODELS / "wordings" / "held-out")
            for wording in written:
                self.held_out.setdefault(f"written-{wording.id.partition('-')[0]}", []).append(
                    self._generator.fill(wording, noisy=False)
                )
            for language in dict.fromkeys(["en", *languages]):
                messages = read_wordings(MODELS / "held-out", language, f"{language}.txt")
                self.held_out[f"written-{language}"] = [self._generator.fill(m, noisy=False) for m in messages]

    def _one(self) -> Example:
        index = self._dice.choices(range(len(self._pools)), self._shares)[0]
        pool = self._pools[index]
        item = pool[self._dice.randrange(len(pool))]
        if isinstance(item, Wording):
            return self._generator.fill(item)
        return self._generator.vary(item) if self._recipe.sources[index].vary else item

    def _joined(self) -> Example:
        """Several messages as one, so that the far end of a window is trained too."""
        examples = [self._one() for _ in range(self._dice.randint(2, 5))]
        gap = (self._dice.one(" |\n|. "), None)
        parts = [part for example in examples for part in (*example.parts(), gap)]
        return Example.from_parts("joined", parts, frozenset.intersection(*(e.labelled for e in examples)))


def _folded_words(text: str) -> set[str]:
    return {encoding.fold(word) for word in WORD.findall(text) if word.isalpha()}

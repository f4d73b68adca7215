"""Builds a model's lexicon from the training messages and the lists of names."""

from collections import Counter
from collections.abc import Iterable

from maskwire.detect.taggers.lexicon import BRAND, CITY, FREQUENCY, GIVEN_NAME, SURNAME, Lexicon
from maskwire.detect.words import LETTER_RUN, fold
from maskwire.evaluation.corpus import Example
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.local import read_local_values

_NAMED = ("PERSON", "LOCATION", "ORGANIZATION", "USERNAME")
# A word seen once counts as unknown, so that unknown words occur in training as they do in real traffic.
_KNOWN, _COMMON = 2, 20
# Each bit, its public list, and how the names of our own lists for it begin.
_LISTS = (
    (GIVEN_NAME, "given_names", ("given", "nickname")),
    (SURNAME, "surnames", ("surname",)),
    (CITY, "cities", ("city", "country", "district", "region")),
    (BRAND, "brands", ("app", "bank", "shop", "telco", "wallet", "courier")),
)


def build_lexicon(texts: Iterable[Example], lists: Lists, languages: Iterable[str]) -> Lexicon:
    """An entry's frequency is 1 for a word that is mostly a name, 2 for an ordinary word, and 3 for a common one."""
    ordinary, named = _count_uses(texts)
    entries = {
        word: FREQUENCY * (1 if named[word] > ordinary[word] else 3 if ordinary[word] >= _COMMON else 2)
        for word, count in (ordinary + named).items()
        if count >= _KNOWN
    }
    own = [item for values in (lists.own, *map(read_local_values, languages)) for item in values.items()]
    for bit, public, beginnings in _LISTS:
        ours = {value for name, values in own if name.startswith(beginnings) for value in values if "{" not in value}
        for words in map(LETTER_RUN.findall, lists.every(public) | ours):
            if len(words) == 1 or bit == GIVEN_NAME:
                entries.update({word: entries.get(word, 0) | bit for word in map(fold, words)})
    return Lexicon.build(dict(sorted(entries.items())))


def _count_uses(texts: Iterable[Example]) -> tuple[Counter[str], Counter[str]]:
    """Counts each word's uses as an ordinary word, and as a name. Where labels do not say, a capital does."""
    ordinary: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for example in texts:
        for part, label in example.parts():
            for word in LETTER_RUN.findall(part):
                unlabelled = label is not None or "PERSON" not in example.labelled
                if label in _NAMED:
                    named[fold(word)] += 1
                elif not (unlabelled and word.istitle()):
                    ordinary[fold(word)] += 1
                elif not example.text.startswith(word):
                    # German gives every noun a capital.
                    (ordinary if example.language == "de" else named)[fold(word)] += 1
    return ordinary, named

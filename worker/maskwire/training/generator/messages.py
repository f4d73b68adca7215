"""Fills wordings, and varies real messages."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from maskwire.core.errors import SetupError
from maskwire.core.labels import LABELS
from maskwire.evaluation.corpus import IGNORE, Example, Part
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.local import LocalValues
from maskwire.training.generator.noise import misspell, plain_letters, recase, roughen
from maskwire.training.generator.slots import make_slots

SLOT = re.compile(r"\{([^{}]*)\}")
_TYPED_FILES = ("customers", "friends", "groups", "typed")
_SWAPS = {
    "LOCATION": "city|district|district|place|country",
    "ORGANIZATION": "shop|app|bank|telco|company|restaurant",
    "PHONE": "phone",
    "URL": "url",
}
_PLAIN_LETTERS_SHARE = 0.12
# These change the ending of a name with its place in the sentence, so few real names are swapped for listed ones.
_INFLECTING = ("pl", "ru", "tr", "ar")


class Wording(NamedTuple):
    id: str
    template: str
    language: str = "en"

    @property
    def typed(self) -> bool:
        return self.id.startswith(_TYPED_FILES)


def read_wordings(folder: Path, language: str = "en", files: str = "*.txt") -> list[Wording]:
    return [
        Wording(f"{path.stem}-{number}", line.replace("\\n", "\n"), language)
        for path in sorted(folder.glob(files))
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if line.strip() and not line.startswith("# ")
    ]


class Generator:
    def __init__(self, dice: Dice, lists: Lists) -> None:
        self.dice = dice
        self._slots = make_slots(dice, lists)
        self._slots_of = cache(lambda language: LocalValues(language, dice, self._slots, lists).slots())

    def fill(self, wording: Wording, noisy: bool = True) -> Example:
        parts: list[Part] = []
        last: dict[str, str] = {}
        for index, piece in enumerate(SLOT.split(wording.template)):
            parts += self._fill_slot(wording, piece, last) if index % 2 else [(piece, None)]
        if noisy:
            parts = roughen(self.dice, recase(self.dice, parts, wording.typed), wording.typed)
            parts = plain_letters(parts) if self.dice.chance(_PLAIN_LETTERS_SHARE) else parts
        return Example.from_parts(wording.id, parts, language=wording.language)

    def vary(self, example: Example) -> Example:
        """The same message about other people and places, so that the context is learnt and not the name."""
        parts = example.parts()
        if example.language not in _INFLECTING or self.dice.chance(0.4):
            parts = [(self._swap(text, label, example.language or "en"), label) for text, label in parts]
        if self.dice.chance(0.25):
            parts = misspell(self.dice, parts)
        if self.dice.chance(0.4):
            parts = recase(self.dice, parts, typed=True)
        if self.dice.chance(_PLAIN_LETTERS_SHARE / 2):
            parts = plain_letters(parts)
        return Example.from_parts(example.id, parts, example.labelled, example.language)

    def _fill_slot(self, wording: Wording, slot: str, last: dict[str, str]) -> list[Part]:
        if slot.startswith("~"):
            return [(self.dice.one(slot[1:]), None)]
        label, _, values = slot.partition("=")
        if label in (*LABELS, IGNORE):
            return [(self.dice.one(values), label)]
        name, _, modifier = slot.partition(":")
        if name == "datetime":
            day, moment = self._value("date", wording.language), self._value("exact_time", wording.language)
            gap = self.dice.one(" | | | at |, |:| - " if wording.language == "en" else " | | |, | - ")
            if re.fullmatch(r"\d{4}-\d\d-\d\d", day) and self.dice.chance(0.5):
                gap, moment = "T", self.dice.form("1#:3#:0#|0#:2#:4#Z|2#:1#:5#.###Z|1#:0#:3#+0#:00")
            return [(day, "DATE"), (gap, None), (moment, "TIME")]
        if name not in self._slots or modifier not in ("", "upper", "lower", "same"):
            raise SetupError(f"wording {wording.id}: unknown slot {{{slot}}}")
        if modifier != "same" or name not in last:
            last[name] = self._value(name, wording.language)
        change = {"upper": str.upper, "lower": str.lower}.get(modifier, str)
        return [(change(last[name]), self._slots[name][0])]

    def _value(self, slot: str, language: str) -> str:
        return self._slots_of(language)[slot][1]()

    def _swap(self, text: str, label: str | None, language: str) -> str:
        if label == "PERSON" and self.dice.chance(0.5):
            slot = "fullname" if " " in text else self.dice.one("given|given|given|given|nickname|surname")
            value = self._value(slot, language)
        elif label in _SWAPS and len(text) > 5 and not (label == "LOCATION" and re.search(r"\d", text)):
            value = self._value(self.dice.one(_SWAPS[label]), language) if self.dice.chance(0.25) else text
        else:
            return text
        return value.lower() if text.islower() else value.upper() if text.isupper() and len(text) > 3 else value

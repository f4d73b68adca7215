"""A language's own names, addresses and formats, from `models/values/languages`."""

import re
from collections import defaultdict
from functools import partial

from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.slots import Slots

_PART = re.compile(r"\{(?P<slot>\w+)\}|<(?P<form>[^<>]*)>")
# The parts of dates and times: the range of each, and its fewest digits.
_NUMBERS = {
    "d": (1, 28, 1),
    "dd": (1, 28, 2),
    "m": (1, 12, 1),
    "mm": (1, 12, 2),
    "yyyy": (2015, 2032, 4),
    "yy": (15, 32, 2),
    "born": (1940, 2012, 4),
    "h": (0, 23, 1),
    "hh": (0, 23, 2),
    "h12": (1, 12, 1),
    "min": (0, 59, 2),
    "sec": (0, 59, 2),
}
_PUBLIC_LISTS = {"given": "given_names", "surname": "surnames", "city": "cities"}
# People write to and about those of other countries too.
_OFTEN_FOREIGN = ("given", "surname", "fullname", "city", "shop", "app", "merchant")


def read_local_values(language: str) -> dict[str, list[str]]:
    """Gives the values that a language lists for each slot."""
    lists: dict[str, list[str]] = defaultdict(list)
    path = MODELS / "values" / "languages" / f"{language}.txt"
    for line in path.read_text("utf-8").splitlines() if path.exists() else ():
        if line and not line.startswith("# "):
            slot, _, values = line.partition(": ")
            lists[slot] += [value.strip() for value in values.split(" | ")]
    return lists


class LocalValues:
    def __init__(self, language: str, dice: Dice, general: Slots, lists: Lists) -> None:
        self._public = {slot: lists.local(name, language) for slot, name in _PUBLIC_LISTS.items()}
        self._dice = dice
        self._general = general
        self._lists = read_local_values(language)
        if self._lists:
            self._lists.setdefault("name", ["{given}"] * 5 + ["{fullname}"] * 3 + ["{nickname}", "{wordname}"])

    def slots(self) -> Slots:
        """Gives the general slots, each with the language's own values if it lists some."""
        return {name: (label, partial(self._value, name)) for name, (label, _) in self._general.items()}

    def _value(self, slot: str) -> str:
        if slot in _NUMBERS:
            lowest, highest, digits = _NUMBERS[slot]
            return str(self._dice.randint(lowest, highest)).zfill(digits)
        if slot in self._lists and not (slot in _OFTEN_FOREIGN and self._dice.chance(0.08)):
            return self._local_value(slot)
        value = self._general[slot][1]()
        if slot == "email" and "@" in value and "mailhost" in self._lists and self._dice.chance(0.5):
            return f"{value.partition('@')[0]}@{self._value('mailhost')}"
        if slot == "domain" and "tld" in self._lists and self._dice.chance(0.5):
            return f"{value.rpartition('.')[0]}.{self._value('tld')}"
        return value

    def _local_value(self, slot: str) -> str:
        roll = self._dice.random() if slot in self._public else 1
        if roll < 0.12:
            # A name that no list holds.
            first, second = self._listed(slot).split()[-1], self._listed(slot).split()[-1]
            return first[: max(2, len(first) // 2)] + second[len(second) // 2 :].lower()
        return self._dice.choice(self._public[slot]) if roll < 0.45 and self._public[slot] else self._listed(slot)

    def _listed(self, slot: str) -> str:
        return _PART.sub(self._fill, self._dice.choice(self._lists[slot]))

    def _fill(self, part: re.Match[str]) -> str:
        return self._value(part["slot"]) if part["slot"] else self._dice.form(part["form"])

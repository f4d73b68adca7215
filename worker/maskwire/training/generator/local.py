"""A language's own names, addresses and formats, from `models/values/languages`."""

import re
from collections import defaultdict
from functools import partial

from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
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


class LocalValues:
    def __init__(self, language: str, dice: Dice, general: Slots) -> None:
        self._dice = dice
        self._general = general
        self._lists: dict[str, list[str]] = defaultdict(list)
        path = MODELS / "values" / "languages" / f"{language}.txt"
        for line in path.read_text("utf-8").splitlines() if path.exists() else ():
            if line and not line.startswith("# "):
                slot, _, values = line.partition(": ")
                self._lists[slot] += [value.strip() for value in values.split(" | ")]
        if self._lists:
            self._lists.setdefault("name", ["{given}"] * 5 + ["{fullname}"] * 3 + ["{nickname}", "{wordname}"])

    def slots(self) -> Slots:
        """Gives the general slots, each with the language's own values if it lists some."""
        return {name: (label, partial(self._value, name)) for name, (label, _) in self._general.items()}

    def _value(self, slot: str) -> str:
        if slot in _NUMBERS:
            lowest, highest, digits = _NUMBERS[slot]
            return str(self._dice.randint(lowest, highest)).zfill(digits)
        if slot in self._lists:
            return _PART.sub(self._fill, self._dice.choice(self._lists[slot]))
        value = self._general[slot][1]()
        if slot == "email" and "@" in value and "mailhost" in self._lists and self._dice.chance(0.5):
            return f"{value.partition('@')[0]}@{self._value('mailhost')}"
        if slot == "domain" and "tld" in self._lists and self._dice.chance(0.5):
            return f"{value.rpartition('.')[0]}.{self._value('tld')}"
        return value

    def _fill(self, part: re.Match[str]) -> str:
        return self._value(part["slot"]) if part["slot"] else self._dice.form(part["form"])

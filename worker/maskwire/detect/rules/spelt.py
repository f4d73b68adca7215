"""Weekdays and spelt-out digits in languages other than English. Looking words up is far faster than a pattern."""

import re
from collections.abc import Iterator

from maskwire.core.spans import Span
from maskwire.detect.rules.rule import POSSIBLE
from maskwire.detect.rules.vocabulary import DIGITS, WEEKDAYS
from maskwire.detect.words import VOWEL_SIGNS

_WORD = re.compile(rf"[\w{VOWEL_SIGNS}]++")
_FEWEST_DIGITS = 6
_BETWEEN_DIGITS = "- ,.،\n"
_LONGEST_GAP = 3
WEEKDAY_HINT = "|".join(sorted(WEEKDAYS))
DIGITS_HINT = f"(?:(?:{'|'.join(sorted(DIGITS))})[{_BETWEEN_DIGITS}]+){{3}}"


def weekdays(text: str) -> Iterator[Span]:
    days = (word for word in _WORD.finditer(text) if word[0].lower() in WEEKDAYS)
    return (Span(*day.span(), "DATE", POSSIBLE, "weekday") for day in days)


def runs_of_digits(text: str) -> Iterator[Span]:
    runs: list[list[tuple[int, int]]] = []
    for word in _WORD.finditer(text):
        if word[0].lower() in DIGITS:
            gap = text[runs[-1][-1][1] : word.start()] if runs else None
            if gap is None or len(gap) > _LONGEST_GAP or gap.strip(_BETWEEN_DIGITS):
                runs.append([])
            runs[-1].append(word.span())
    for run in runs:
        # `do do do do do do` is a song.
        if len(run) >= _FEWEST_DIGITS and len({text[start:end].lower() for start, end in run}) > 1:
            yield Span(run[0][0], run[-1][1], "PHONE", POSSIBLE, "spelt-digits")

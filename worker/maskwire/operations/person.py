"""Tells whether an event is about one person, given some of their identifiers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

import phonenumbers

from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.values import Event
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules.digits import parse_phone
from maskwire.detect.words import VOWEL_SIGNS, fold
from maskwire.pipeline.masker import Input, Masker
from maskwire.policy.pseudonyms import STREET_WORDS

_WORD = re.compile(rf"(?<![\w.+-])[\w.+-]{{1,64}}+@(?:[\w-]++\.){{1,8}}[^\W\d_]++|(?:[^\W_]|[{VOWEL_SIGNS}])++")
_PHONE = re.compile(r"\+?\(?\d(?:[-. ()/]{0,3}\d){6,16}")
_GROUPS = re.compile(r"\d++(?:[-. ()/]{1,3}\d++)*+")
_CHANNEL = re.compile(r"(?i)^[a-z]{2,10}:(?=[+\d]|\S+@)")
# However a phone number is written, it ends in these, after an exit code, a country code and a digit or two.
_LAST_DIGITS, _MOST_BEFORE = 9, 7
# A shorter identifier, such as `12`, counts only where it is a whole id.
_SHORTEST_IN_A_TEXT = 6
_FORMS = (
    phonenumbers.PhoneNumberFormat.E164,
    phonenumbers.PhoneNumberFormat.INTERNATIONAL,
    phonenumbers.PhoneNumberFormat.NATIONAL,
)


class Identifier:
    """`spellings` are the usual ways to write it, and those that keys and fields of its events turn out to have."""

    def __init__(self, written: str, regions: Sequence[str]) -> None:
        text = _plain(written)
        digits = re.sub(r"\D", "", text)
        self.is_phone = bool(_PHONE.fullmatch(text)) and (text[0] in "+0(" or len(digits) > _LAST_DIGITS)
        self.number = parse_phone("+" * ("+" in text) + digits, regions) if self.is_phone else None
        self.spellings = dict.fromkeys([text])
        self._endings = {digits.lstrip("0")[-_LAST_DIGITS:]} - {""} if self.is_phone else set()
        if self.number:
            forms = [phonenumbers.format_number(self.number, form) for form in _FORMS]
            self.spellings |= dict.fromkeys([*forms, *(re.sub(r"\D", "", form) for form in forms)])
            self._endings.add(str(self.number.national_number)[-_LAST_DIGITS:])
        self.phrase = _phrase(text)
        # An address's street and town may stand in fields of their own.
        street, *rest = text.split(",")
        self._parts = [_phrase(street), _phrase(rest[0])] if rest and _is_street(street) else [self.phrase]

    def is_in(self, ids: Sequence[str], phrases: str, numbers: set[str]) -> bool:
        """`phrases` are an event's values as `_phrase` gives them, and `numbers` its runs of digits."""
        own = [value for value in ids if _phrase(_plain(value)) == self.phrase or self._is_phone(_plain(value))]
        self.spellings.update(dict.fromkeys(own))
        is_named = len(self.phrase.strip()) >= _SHORTEST_IN_A_TEXT and all(part in phrases for part in self._parts)
        return bool(own) or is_named or any(map(self._ends, numbers))

    def _is_phone(self, text: str) -> bool:
        return bool(_PHONE.fullmatch(text)) and self._ends(re.sub(r"\D", "", text))

    def _ends(self, digits: str) -> bool:
        return any(
            digits.endswith(ending)
            and len(digits.lstrip("0")) - len(ending) <= _MOST_BEFORE * (len(ending) == _LAST_DIGITS)
            for ending in self._endings
        )


class Person:
    def __init__(self, lines: Sequence[tuple[int, str]], regions: Sequence[str] = ()) -> None:
        """Takes numbered lines, each with one identifier. Raises SetupError if there are none."""
        identifiers = {number: Identifier(line, regions) for number, line in lines}
        self.identifiers = {number: found for number, found in identifiers.items() if found.phrase.strip()}
        if not self.identifiers:
            raise SetupError("give the person's phone numbers, addresses or ids on standard input, one a line")

    def lines_in(self, item: Input, masker: Masker) -> list[int]:
        """Gives the lines whose identifier is in the key, a header or a value. Raises as `Masker.mask` does."""
        ids = [(item.key or b"").decode(errors="replace")]
        texts = [(value or b"").decode(errors="replace") for _, value in item.headers]
        try:
            decoded, plan = masker.plan(item)
            ids += [str(whole.value) for whole in plan.wholes]
            texts += [*_strings(decoded.event), *(text.text for text in plan.texts)]
        except BadInputError:
            texts.append((item.value or b"").decode(errors="replace"))
        if item.codec and item.key:
            with suppress(BadInputError):
                key = item.codec.decode_key(item.key, item.headers)
                ids += _strings(key.event) if key else ()
        plain = [Normalized(value).text for value in {*ids, *texts}]
        phrases, numbers = "\n".join(map(_phrase, plain)), {digits for text in plain for digits in _numbers(text)}
        return [number for number, identifier in self.identifiers.items() if identifier.is_in(ids, phrases, numbers)]


def _plain(text: str) -> str:
    return _CHANNEL.sub("", Normalized(text).text.strip())


def _phrase(text: str) -> str:
    """Its words in one spelling, each between spaces."""
    return " " + "".join(STREET_WORDS.get(word, word) + " " for word in map(fold, _WORD.findall(text)))


def _is_street(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and any(word[0].isdigit() for word in words) and any(map(str.isalpha, words))


def _numbers(text: str) -> Iterator[str]:
    """Each stretch of whole groups of digits, since a time or an amount may stand beside a phone number."""
    for run in _GROUPS.findall(text):
        groups = re.findall(r"\d+", run)
        for first in range(len(groups)):
            yield from accumulate(groups[first : first + _LAST_DIGITS + _MOST_BEFORE])


def _strings(event: Event) -> Iterator[str]:
    if isinstance(event, dict):
        for key, value in event.items():
            yield str(key)
            yield from _strings(value)
    elif isinstance(event, list):
        for element in event:
            yield from _strings(element)
    elif event is not None:
        yield event.decode(errors="replace") if isinstance(event, bytes) else str(event)

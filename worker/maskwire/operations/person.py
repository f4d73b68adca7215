"""Tells whether an event is about one person, given some of their identifiers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.values import Event
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules.digits import parse_phone
from maskwire.detect.words import VOWEL_SIGNS, fold
from maskwire.pipeline.masker import Input, Masker
from maskwire.policy.pseudonyms import STREET_WORDS

_WORD = re.compile(rf"(?<![\w.+-])[\w.+-]{{1,64}}+@[\w-]++(?:\.[\w-]++)*+|[\w{VOWEL_SIGNS}]++(?:-\w++)*+")
_PHONE = re.compile(r"\+?\(?\d(?:[-. ()/]{0,3}\d){6,16}")
_CHANNEL = re.compile(r"(?i)^[a-z]{2,10}:(?=[+\d]|\S+@)")
# However a phone number is written, it ends in these.
_LAST_DIGITS = 9
# A shorter identifier, such as `12`, counts only where it is a whole id.
_SHORTEST_IN_A_TEXT = 6


class Person:
    """`spellings` gathers how the keys and fields of their events write the identifiers."""

    def __init__(self, identifiers: Sequence[str]) -> None:
        """Raises SetupError if there are none."""
        self.spellings = {_plain(identifier): None for identifier in identifiers}
        self._phones = {end for text in self.spellings if _PHONE.fullmatch(text) for end in _phone_endings(text)}
        # An address is often written without its town.
        streets = [street for text in self.spellings if _is_street(street := text.partition(",")[0])]
        self._phrases = {phrase for text in (*self.spellings, *streets) if (phrase := _phrase(text)).strip()}
        if not self._phrases:
            raise SetupError("give the person's phone numbers, addresses or ids on standard input, one a line")

    def is_in(self, item: Input, masker: Masker) -> bool:
        """Searches the key, the headers and every value. Raises as `Masker.mask` does if no input is to blame."""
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
        own = [value for value in ids if self._is_own(value)]
        self.spellings.update(dict.fromkeys(own))
        return bool(own) or any(map(self._mentions, {*ids, *texts}))

    def _is_own(self, value: str) -> bool:
        text = _plain(value)
        is_own_phone = bool(_PHONE.fullmatch(text)) and not self._phones.isdisjoint(_phone_endings(text))
        return is_own_phone or _phrase(text) in self._phrases

    def _mentions(self, value: str) -> bool:
        text = Normalized(value).text
        phrase = _phrase(text)
        if any(own in phrase for own in self._phrases if len(own.strip()) >= _SHORTEST_IN_A_TEXT):
            return True
        # Within the run, since a time or an amount may follow the number.
        runs = (re.sub(r"\D", "", run) for run in _PHONE.findall(text)) if self._phones else ()
        return any(ending in digits for digits in runs for ending in self._phones)


def _plain(text: str) -> str:
    return _CHANNEL.sub("", Normalized(text).text.strip())


def _phrase(text: str) -> str:
    """Its words in one spelling, each between spaces."""
    return " " + "".join(STREET_WORDS.get(word, word) + " " for word in map(fold, _WORD.findall(text)))


def _is_street(text: str) -> bool:
    words = text.split()
    return len(words) > 2 and any(word[0].isdigit() for word in words) and any(map(str.isalpha, words))


def _phone_endings(written: str) -> set[str]:
    """A country with short numbers also has them without its code."""
    digits = re.sub(r"\D", "", written)
    number = parse_phone("+" * ("+" in written) + digits)
    return {digits.lstrip("0")[-_LAST_DIGITS:], *([str(number.national_number)[-_LAST_DIGITS:]] if number else [])} - {
        ""
    }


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

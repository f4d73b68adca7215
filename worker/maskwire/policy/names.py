"""The words of a field's name."""

import re
from functools import cache

from maskwire.detect.classifier import CLASSIFIERS
from maskwire.detect.taggers.folder import shipped_model
from maskwire.detect.taggers.lexicon import GIVEN_NAME, SURNAME
from maskwire.detect.words import LETTER_RUN, fold

_SMALL, _CAPITAL = "a-zß-ÿąćęłńśźżğışа-яё", "A-ZÀ-ÞĄĆĘŁŃŚŹŻĞİŞА-ЯЁ"
_CAMEL_HUMP = re.compile(rf"(?<=[{_SMALL}])(?=[{_CAPITAL}])|(?<=[{_CAPITAL}])(?=[{_CAPITAL}][{_SMALL}]{{2}})")
_LONGEST_NAME = 80
ALSO_A_NAME = "*"
_QUALIFIED = re.compile(r"(?:[a-z][a-z0-9_]{0,30}\.){2,8}[A-Z][a-z][A-Za-z0-9]{0,40}")
_DATA = re.compile(r"\d{3}|@")


def written_words(name: str) -> list[str]:
    """Splits `billingAddress` or `billing_address` into its words."""
    return LETTER_RUN.findall(_CAMEL_HUMP.sub(" ", name[-_LONGEST_NAME:]))


def name_words(name: str) -> list[str]:
    """Gives those words in lower case without accents."""
    return [fold(word) for word in written_words(name)]


@cache
def _schema_words() -> dict[str, bool]:
    """The words that fields are named with, and whether people are too."""
    lines = (CLASSIFIERS / "field-words.txt").read_text("utf-8").split()
    return {line.removesuffix(ALSO_A_NAME): line.endswith(ALSO_A_NAME) for line in lines}


def is_field_name(name: str) -> bool:
    """Whether it is made of words that fields are named with."""
    words = name_words(name)
    return (
        bool(words) and len(name) <= _LONGEST_NAME and _schema_words().keys() >= set(words) and not _DATA.search(name)
    )


def is_nobodys(name: str) -> bool:
    """Whether it is made of such words, and none is a name too, as `max` and `price` are."""
    return is_field_name(name) and not any(_schema_words()[word] for word in name_words(name))


def is_listed_name(text: str) -> bool:
    """Whether the model's lists of given names and surnames hold one of its words."""
    return any(shipped_model().lexicon.entry(word) & (GIVEN_NAME | SURNAME) for word in name_words(text))


def is_name_of_a_thing(name: str) -> bool:
    """Whether it reads as `cancel_order`, `Message Delivered` or `org.apache.kafka.Timestamp` do."""
    return bool(_QUALIFIED.fullmatch(name)) or (len(name_words(name)) > 1 and is_nobodys(name))


def is_schema_key(key: str) -> bool:
    """Whether an object's key needs no examining. `max` and `unit_price` do not, but `Max Price` does."""
    return is_field_name(key) if " " not in key and not key.istitle() else is_nobodys(key)

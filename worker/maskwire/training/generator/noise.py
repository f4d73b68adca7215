"""What senders and networks do to a message: letter case, spacing, typos and cuts."""

import re
import unicodedata
from collections.abc import Callable

from maskwire.evaluation.corpus import Part
from maskwire.training.generator.dice import Dice

_NAMED = ("PERSON", "LOCATION", "ORGANIZATION")
_SHORT_FORMS = {
    "you": "u", "your": "ur", "please": "pls", "are": "r", "to": "2", "for": "4", "and": "n", "account": "acct",
    "number": "no", "thanks": "thx", "the": "d", "message": "msg", "with": "wit", "is": "s", "my": "ma",
}  # fmt: skip
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_ACCENT = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_CYRILLIC = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_ROMANIZED = "a|b|v|g|d|e|e|zh|z|i|y|k|l|m|n|o|p|r|s|t|u|f|h|c|ch|sh|sch||y||e|yu|ya"
_PLAIN_LETTERS = str.maketrans(
    dict(zip(_CYRILLIC + _CYRILLIC.upper(), f"{_ROMANIZED}|{_ROMANIZED.title()}".split("|"), strict=True))
    | dict(zip("łŁıİßأإآةى", ("l", "L", "i", "I", "ss", *"اااهي"), strict=True))
)


def recase(dice: Dice, parts: list[Part], typed: bool) -> list[Part]:
    """`typed` is for what a person wrote, where lower-case names are as common as capitalized ones."""
    roll = dice.random()
    if roll < (0.12 if typed else 0.04):
        return [(text.lower(), label) for text, label in parts]
    if roll > 0.95:
        return [(text.upper(), label) for text, label in parts]
    if roll > 0.935:
        return [(text.title(), label) for text, label in parts]
    lower, upper = (0.4, 0.03) if typed else (0.05, 0.12)
    roll = dice.random()
    change = str.lower if roll < lower else str.upper if roll > 1 - upper else str
    return [(change(text) if label in _NAMED else text, label) for text, label in parts]


def roughen(dice: Dice, parts: list[Part], typed: bool) -> list[Part]:
    edits: list[tuple[float, Callable[[str], str]]] = [
        (0.06, lambda text: re.sub(r"([.,:;!?]) ", r"\1", text)),
        (0.03, lambda text: re.sub(r"([.,:;!?])", r" \1", text)),
        (0.05, lambda text: re.sub(r"[.,:;!?]+(?= )|'", "", text)),
        (0.25, lambda text: text.replace("\n", " ")),
        (0.04, lambda text: re.sub(" ", lambda _: "\n" if dice.chance(0.15) else " ", text)),
        (0.04, lambda text: re.sub("(?<=[a-z]) $", lambda _: "" if dice.chance(0.4) else " ", text)),
        (0.03 * typed, lambda text: re.sub(r"\b[A-Za-z]{2,4}\b", lambda w: _echo(dice, w[0]), text, count=1)),
        (0.12 if typed else 0.02, lambda text: re.sub("[a-z]+", lambda w: _SHORT_FORMS.get(w[0], w[0]), text)),
    ]
    if dice.chance(0.25 if typed else 0.06):
        parts = misspell(dice, parts)
    for probability, edit in edits:
        if dice.chance(probability):
            parts = [(text if label else edit(text), label) for text, label in parts]
    if len(parts) > 4 and dice.chance(0.12):
        cut = dice.randrange(2, len(parts) - 1)
        parts = parts[cut:] if dice.chance(0.5) else parts[:cut]
    return parts


def plain_letters(parts: list[Part]) -> list[Part]:
    """As typed on a keyboard that lacks the language's letters: no accents, and Russian in Latin letters."""
    return [
        (_ACCENT.sub("", unicodedata.normalize("NFD", text.translate(_PLAIN_LETTERS))), label) for text, label in parts
    ]


def misspell(dice: Dice, parts: list[Part]) -> list[Part]:
    """Without such words, a network learns that any word it does not know is a name."""
    return [(text if label else _LONG_WORD.sub(lambda w: _typo(dice, w[0]), text), label) for text, label in parts]


def _echo(dice: Dice, word: str) -> str:
    return dice.one(" |-|.|,|_").join([word] * dice.randint(2, 5))


def _typo(dice: Dice, word: str) -> str:
    if not dice.chance(0.15):
        return word
    at = dice.randrange(1, len(word) - 1)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    without_vowels = word[0] + re.sub("[aeiou]", "", word[1:])
    wrong = dice.one("a|e|i|o|u|y|z|h") if word.isascii() else dice.choice(word[1:])
    by_ear = word[:-1] if word.endswith("ing") else head + wrong + tail
    stretched = head + letter * dice.randint(2, 4) + tail
    return dice.choice([head + tail, stretched, head + tail[0] + letter + tail[1:], without_vowels, by_ear])

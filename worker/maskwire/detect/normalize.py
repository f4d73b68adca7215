"""Text as detection sees it, with a way back to the offsets of the original."""

import html
import math
import quopri
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from maskwire.core.errors import BadInputError
from maskwire.core.spans import Span
from maskwire.detect.words import VOWEL_SIGNS

_ESCAPE = (
    r"&(?:amp;){0,3}(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,15});"
    r"|%(?:25)?[2-7][0-9A-Fa-f]|%0[9ADad]|%[C-Fc-f][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f]){1,3}"
    r"|\\u[0-9a-fA-F]{4}|\\[nrt](?![a-z])|\x1b\[[0-9;]{0,20}m"
    # Quoted-printable: a letter's bytes, and the break in a long line.
    r"|=[C-F][0-9A-F](?:(?:=\r?\n)?=[89AB][0-9A-F]){1,3}|=(?<=[^\n]{50}=)\r?\n"
)
_SUSPECT = re.compile(rf"(?=[^\t\n\r -$'-<>-\[\]-~])(?:(?P<escape>{_ESCAPE})|[^\t\n\r -~])")
_ESCAPED = re.compile(_ESCAPE)
_HINT = re.compile(r"[^\t\n\r -$'-<>-\[\]-~]")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
_PUNCTUATION = {
    **dict.fromkeys("‘’‚‛ʼ´\x91\x92", "'"),
    **dict.fromkeys("“”„\x93\x94", '"'),
    **dict.fromkeys("−\x96\x97", "-"),
    **dict.fromkeys("\u2028\u2029\x85\v\f", "\n"),
    "。": ".",
}
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХУІЈЅοανιρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aeopcyxijsdhlqwABEKMHOPCTXYIJSoavipuABEZHIKMNOPTYX"
)
_GREEK_OR_CYRILLIC = re.compile(r"[\u0370-\u052f]")
_LETTERS = re.compile(r"[^\W\d_]+")
_ASCII_LETTER = re.compile(r"[A-Za-z]")
_REPETITION = re.compile(r"(.{1,8}?)\1{39}\1*+", re.DOTALL)
_SIGN_ON_DEVANAGARI = re.compile(rf"[\u0900-\u0963\u0971-\u097f][{VOWEL_SIGNS}]")
_SIGNS_ON_DEVANAGARI = re.compile(rf"(?<=[\u0900-\u0963\u0971-\u097f])[{VOWEL_SIGNS}]")
_MIXED_SCRIPTS = re.compile(r"[A-Za-z][^\W\d_A-Za-z]|[^\W\d_A-Za-z][A-Za-z]")
_SHORTEST_WITH_REPETITION = 200


class Normalized:
    """`text` has escapes decoded, invisible characters removed, and plain digits, letters and spaces."""

    __slots__ = ("_ends", "_stand_ins", "_starts", "text")

    def __init__(self, original: str, longest: float = math.inf, vowel_signs: bool = True) -> None:
        """Raises BadInputError as soon as the text has grown past `longest`: one character can stand for eighteen.

        Without `vowel_signs`, those of Devanagari are dropped like any other mark.
        """
        self.text = original
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._stand_ins: list[int] = []
        if _HINT.search(original) and _needs_rewriting(original, vowel_signs):
            self._rewrite(original, longest, vowel_signs)
        if len(self.text) >= _SHORTEST_WITH_REPETITION and _REPETITION.search(self.text):
            self._shorten_repetitions()

    @property
    def unchanged(self) -> bool:
        """Whether offsets are those of the original."""
        return not self._starts

    def restore(self, span: Span) -> Span:
        """The same span in offsets of the original text."""
        if self.unchanged:
            return span
        return span._replace(start=self._starts[span.start], end=self._ends[span.end - 1])

    def holds_repetition(self, span: Span) -> bool:
        """Whether the span stands for a repetition that was cut short."""
        return bisect_left(self._stand_ins, span.start) < bisect_left(self._stand_ins, span.end)

    def _rewrite(self, original: str, longest: float, vowel_signs: bool) -> None:
        characters: list[str] = []
        for start, end, plain in _pieces(original):
            if len(characters) > longest:
                raise BadInputError("too-large", "its texts grow to more than twice their length when normalized")
            if plain is None:
                characters += original[start:end]
                self._starts += range(start, end)
                self._ends += range(start + 1, end + 1)
                continue
            for character in plain:
                is_mark = characters and unicodedata.category(character)[0] == "M"
                if is_mark and not (vowel_signs and _SIGN_ON_DEVANAGARI.fullmatch(characters[-1] + character)):
                    # A mark belongs to the letter before it, and must not split a word.
                    characters[-1] = unicodedata.normalize("NFC", characters[-1] + character)[0]
                    self._ends[-1] = end
                else:
                    characters.append(character)
                    self._starts.append(start)
                    self._ends.append(end)
        self.text = "".join(characters)
        if _GREEK_OR_CYRILLIC.search(self.text):
            self.text = _LETTERS.sub(_unmix_scripts, self.text)

    def _shorten_repetitions(self) -> None:
        """No model has seen `ha-ha-…` go on for a page. Of four turns, the third stands for all that are cut.

        Spaced copies of one letter or digit hold nothing at all, and become a space.
        """
        text = self.text
        starts, ends = self._starts or range(len(text)), self._ends or range(1, len(text) + 1)
        self._starts, self._ends = [], []
        pieces = []
        position = 0
        for run in _REPETITION.finditer(text):
            unit = len(run[1])
            cut_start, cut_end = run.start() + 2 * unit, run.end() - unit
            stand_in = run[1]
            if sum(map(str.isalnum, stand_in)) == 1 < unit:
                cut_start, cut_end, stand_in = run.start() + unit, run.end(), " "
            pieces += [text[position:cut_start], stand_in]
            self._stand_ins.append(len(self._starts) + cut_start - position)
            self._starts += [*starts[position:cut_start], *[starts[cut_start]] * len(stand_in)]
            self._ends += [*ends[position:cut_start], *[ends[cut_end - 1]] * len(stand_in)]
            position = cut_end
        self.text = "".join([*pieces, text[position:]])
        self._starts += starts[position:]
        self._ends += ends[position:]


def _needs_rewriting(text: str, vowel_signs: bool) -> bool:
    """Most text beyond ASCII is plain already: `£5`, `mañana`, or a sentence in Cyrillic or Devanagari."""
    if _ESCAPED.search(text) or (_GREEK_OR_CYRILLIC.search(text) and _MIXED_SCRIPTS.search(text)):
        return True
    if vowel_signs:
        text = _SIGNS_ON_DEVANAGARI.sub("", text)
    return not all(map(_stays, set(text)))


@lru_cache(maxsize=8192)
def _stays(character: str) -> bool:
    return _plain(character) == character and unicodedata.category(character)[0] != "M"


def _pieces(original: str) -> Iterator[tuple[int, int, str | None]]:
    """Ranges of the original, each with its replacement, or None where it stays."""
    position = 0
    for match in _SUSPECT.finditer(original):
        yield position, match.start(), None
        position = match.end()
        decoded = _unescape(match[0]) if match["escape"] else match[0]
        if match["escape"] and (decoded == match[0] or _is_percentage(original, match)):
            yield match.start(), position, None
        else:
            yield match.start(), position, "".join(map(_plain, decoded))
    yield position, len(original), None


def _is_percentage(text: str, match: re.Match[str]) -> bool:
    """`50%2day` and `10%3GB` are not escapes, while `555%2D0100` and `12%20High` are."""
    after_digit = match.start() > 0 and text[match.start() - 1].isdigit()
    return (
        after_digit and match[0][0] == "%" and match[0][-1].islower() and text[match.end() : match.end() + 1].isalpha()
    )


def _unescape(escape: str) -> str:
    if escape[0] == "\x1b":
        return ""  # A terminal's colour code.
    if escape[0] == "=":
        return quopri.decodestring(escape.encode()).decode(errors="replace")
    if escape[0] == "%":
        return unquote(escape.replace("%25", "%", 1) if len(escape) == 5 else escape)
    if escape[0] == "\\":
        return chr(int(escape[2:], 16)) if escape[1] == "u" else " " if escape[1] == "t" else "\n"
    decoded = html.unescape("&" + escape[1:].replace("amp;", "", escape.count(";") - 1))
    # html.unescape also decodes a known prefix, as in "&notanentity;".
    return decoded if len(decoded) <= 2 else escape


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    category = unicodedata.category(character)
    if character in "\t\n\r":
        return character
    if category in ("Cf", "Cc") or character in _BLANK_LETTERS:
        return ""
    if category == "Cs":
        return "\ufffd"
    if category == "Pd":
        return "-"
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    # Symbols such as ™ would turn into letters and join the word before them.
    return character if character in "™℠№" else unicodedata.normalize("NFKC", character)


def _unmix_scripts(word: re.Match[str]) -> str:
    return word[0].translate(_LOOK_ALIKES) if _ASCII_LETTER.search(word[0]) else word[0]

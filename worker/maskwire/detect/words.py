"""What a word is: a link, a run of letters, a run of digits, or one other character."""

import re
import unicodedata

_LINK = r"""(?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]']"""
# The first part of `callJohn`, `PMNew` or `LUCYxx`.
_BEFORE_GLUED_WORD = r"[A-Z]?[a-z]{3,}+(?=[A-Z][A-Za-z]{2})|[A-Z]{2,}(?=[A-Z][a-w][a-z]|xx)"
# Devanagari writes most vowels as signs on a letter. They are part of the word, though `\w` does not match them.
VOWEL_SIGNS = r"\u0900-\u0903\u093a-\u093c\u093e-\u094f\u0951-\u0957\u0962\u0963"
SIGNED_REST = rf"(?:[{VOWEL_SIGNS}][\u0900-\u0963\u0971-\u097f]*+)?"
# East Asian scripts are written without spaces, and run on from a Latin word without being part of it.
_LETTERS = rf"[^\W\d_\u2e80-\ud7ff]++{SIGNED_REST}|[^\W\x00-\u2e7f]+"
WORD = re.compile(rf"{_LINK}|{_BEFORE_GLUED_WORD}|{_LETTERS}|\d+|\S")
# Strip the text's end first: trailing space would be scanned once for each of its characters.
SPACED_WORD = re.compile(rf"\s*+(?:{WORD.pattern})")
ALNUM_RUN = re.compile(rf"[^\W_]++{SIGNED_REST}")
LETTER_RUN = re.compile(_LETTERS)
# Every combining mark, and the two joiners. A person reads them as part of the word, in any script.
MARKS = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M") + "\u200c\u200d"
# Thai, Lao, Burmese, Khmer, Chinese and Japanese, which are written without spaces.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"


def fold(word: str) -> str:
    """Gives a word in lower case without accents."""
    word = word.lower()
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def word_bounds(text: str) -> list[tuple[int, int]]:
    """Gives the start and end of each word."""
    return [match.span() for match in WORD.finditer(text)]

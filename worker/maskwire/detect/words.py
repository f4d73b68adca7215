"""What a word is: a link, a run of letters, a run of digits, or one other character."""

import re

_LINK = r"""(?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]']"""
# The first part of `callJohn`, `PMNew` or `LUCYxx`.
_BEFORE_GLUED_WORD = r"[A-Z]?[a-z]{3,}+(?=[A-Z][A-Za-z]{2})|[A-Z]{2,}(?=[A-Z][a-w][a-z]|xx)"
# East Asian scripts are written without spaces, and run on from a Latin word without being part of it.
_LETTERS = r"[^\W\d_\u2e80-\ud7ff]+|[^\W\x00-\u2e7f]+"
WORD = re.compile(rf"{_LINK}|{_BEFORE_GLUED_WORD}|{_LETTERS}|\d+|\S")
# Strip the text's end first: trailing space would be scanned once for each of its characters.
SPACED_WORD = re.compile(rf"\s*+(?:{WORD.pattern})")
ALNUM_RUN = re.compile(r"[^\W_]+")


def word_bounds(text: str) -> list[tuple[int, int]]:
    """Gives the start and end of each word."""
    return [match.span() for match in WORD.finditer(text)]

"""What a word is: a link, a run of letters, a run of digits, or one other character."""

import re

_LINK = r"""(?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]']"""
_BEFORE_GLUED_WORD = r"[A-Z]?[a-z]{3,}+(?=[A-Z][A-Za-z]{2})"
WORD = re.compile(rf"{_LINK}|{_BEFORE_GLUED_WORD}|[^\W\d_]+|\d+|\S")
# Strip the text's end first: trailing space would be scanned once for each of its characters.
SPACED_WORD = re.compile(rf"\s*+(?:{WORD.pattern})")
ALNUM_RUN = re.compile(r"[^\W_]+")


def word_bounds(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in WORD.finditer(text)]

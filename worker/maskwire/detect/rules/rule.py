"""A rule that is one pattern."""

import re
from collections.abc import Callable, Iterator, Sequence

from maskwire.detect.spans import Span, merge

CERTAIN = 1.0
LIKELY = 0.8
POSSIBLE = 0.5
BLANK = "\0"


class Rule:
    """Masks the group `value`, or else the whole match.

    `hints` are lower-case strings of which a text must hold one, a test far cheaper than the pattern.
    `accept` gives how much of the value to take, 0 for none.
    """

    def __init__(
        self,
        name: str,
        label: str,
        score: float,
        pattern: str,
        hints: str = "",
        accept: Callable[[str], int] = len,
    ) -> None:
        self.name = name
        self.label = label
        self.score = score
        self.pattern = re.compile(pattern)
        self._group: int | str = "value" if "value" in self.pattern.groupindex else 0
        self._hints = hints.split("|")
        self._accept = accept

    def find(self, text: str, lowered: str) -> Iterator[Span]:
        if not any(map(lowered.__contains__, self._hints)):
            return
        position = 0
        while match := self.pattern.search(text, position):
            start = match.start(self._group)
            if taken := self._accept(match[self._group]):
                yield Span(start, start + taken, self.label, self.score, self.name)
            position = start + taken if taken else match.start() + 1


def blank(text: str, spans: Sequence[Span]) -> str:
    """The text with the spans overwritten, and every offset as it was."""
    pieces = []
    position = 0
    for span in merge(spans):
        pieces += [text[position : span.start], BLANK * (span.end - span.start)]
        position = span.end
    return "".join([*pieces, text[position:]])

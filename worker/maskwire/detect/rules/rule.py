"""A rule that is one pattern."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import re2

from maskwire.core.spans import Span, merge

CERTAIN = 1.0
LIKELY = 0.8
POSSIBLE = 0.5
BLANK = "\0"
_OUTLINE = bytes.maketrans(b"123456789", b"000000000")


class Rule:
    """Masks the group `value`, or else the whole match.

    A text's `outline` must match the `hint`, an RE2 pattern. One pass tries the hints of all rules.
    `accept` gives how much of the value to take, 0 for none.
    """

    def __init__(
        self,
        name: str,
        label: str,
        score: float,
        pattern: str,
        hint: str,
        accept: Callable[[str], int] = len,
    ) -> None:
        self.name = name
        self.label = label
        self.score = score
        self.pattern = re.compile(pattern)
        self._group: int | str = "value" if "value" in self.pattern.groupindex else 0
        self.hint = hint
        self._accept = accept

    def find(self, text: str) -> Iterator[Span]:
        position = 0
        while match := self.pattern.search(text, position):
            start = match.start(self._group)
            if taken := self._accept(match[self._group]):
                yield Span(start, start + taken, self.label, self.score, self.name)
            position = start + taken if taken else match.start() + 1


class Hints:
    """Tells in one pass which of many patterns a text's outline matches."""

    def __init__(self, hints: Iterable[str]) -> None:
        self._hints = list(dict.fromkeys(hints))
        self._set = re2.Set.SearchSet()
        for hint in self._hints:
            self._set.Add(hint.replace("ı", "i"))
        self._set.Compile()

    def matched(self, outline: bytes) -> set[str]:
        return {self._hints[index] for index in self._set.Match(outline) or ()}


def outline_of(text: str) -> bytes:
    """Lower case, with every digit as 0. Turkish has two letters i, which patterns that ignore case take for one."""
    return text.replace("İ", "i").replace("ı", "i").lower().encode(errors="replace").translate(_OUTLINE)


def blank(text: str, spans: Sequence[Span]) -> str:
    """The text with the spans overwritten, and every offset as it was."""
    pieces = []
    position = 0
    for span in merge(spans):
        pieces += [text[position : span.start], BLANK * (span.end - span.start)]
        position = span.end
    return "".join([*pieces, text[position:]])

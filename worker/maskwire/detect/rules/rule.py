"""A rule that is one pattern."""

import re
from collections.abc import Callable, Iterator, Sequence

from maskwire.core.spans import Span, merge

CERTAIN = 1.0
LIKELY = 0.8
POSSIBLE = 0.5
BLANK = "\0"
_OUTLINE = bytes.maketrans(b"123456789", b"000000000")


class Rule:
    """Masks the group `value`, or else the whole match.

    A text's `outline` must hold one of the `hints`, a test far cheaper than the pattern.
    `accept` gives how much of the value to take, 0 for none.
    """

    def __init__(
        self,
        name: str,
        label: str,
        score: float,
        pattern: str,
        hints: str,
        accept: Callable[[str], int] = len,
    ) -> None:
        self.name = name
        self.label = label
        self.score = score
        self.pattern = re.compile(pattern)
        self._group: int | str = "value" if "value" in self.pattern.groupindex else 0
        self.hints = hints.split("|")
        self._accept = accept

    def find(self, text: str) -> Iterator[Span]:
        position = 0
        while match := self.pattern.search(text, position):
            start = match.start(self._group)
            if taken := self._accept(match[self._group]):
                yield Span(start, start + taken, self.label, self.score, self.name)
            position = start + taken if taken else match.start() + 1


class RuleSet:
    def __init__(self, *rules: Rule) -> None:
        self._rules = rules
        self._by_hint: dict[str, list[int]] = {}
        for index, rule in enumerate(rules):
            for hint in rule.hints:
                self._by_hint.setdefault(hint, []).append(index)

    def hinted(self, outline: str) -> list[Rule]:
        indexes = {index for hint in filter(outline.__contains__, self._by_hint) for index in self._by_hint[hint]}
        return [self._rules[index] for index in sorted(indexes)]


def outline_of(text: str) -> str:
    """Lower case, with every digit as 0."""
    return text.lower().encode(errors="replace").translate(_OUTLINE).decode()


def blank(text: str, spans: Sequence[Span]) -> str:
    """The text with the spans overwritten, and every offset as it was."""
    pieces = []
    position = 0
    for span in merge(spans):
        pieces += [text[position : span.start], BLANK * (span.end - span.start)]
        position = span.end
    return "".join([*pieces, text[position:]])

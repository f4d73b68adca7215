"""A team's own patterns. RE2 has no backtracking, so no pattern can take more than linear time."""

from collections.abc import Iterator

import re2

from maskwire.core.errors import SetupError
from maskwire.core.spans import Span
from maskwire.detect.rules.rule import CERTAIN
from maskwire.settings.policy import Pattern

# One RE2 search is linear, but each may read to the end of the text, so a text is searched in pieces.
_PIECE = 2048
_OVERLAP = 256


class CustomPattern:
    def __init__(self, settings: Pattern) -> None:
        self._settings = settings
        self._cues = [cue.lower() for cue in settings.cues]
        options = re2.Options()
        options.log_errors = False
        try:
            self._pattern = re2.compile(settings.pattern, options)
        except re2.error as error:
            raise SetupError(
                f"the pattern for {settings.label} is not valid RE2, which has no look-arounds or back-references: "
                + error.args[0].decode(errors="replace")
            ) from None

    def find(self, text: str) -> Iterator[Span]:
        for offset in range(0, max(len(text) - _OVERLAP, 1), _PIECE - _OVERLAP):
            # The margins show the pattern what stands beside the piece, for \b, ^ and $.
            before = min(offset, 1)
            piece = text[offset - before : offset + _PIECE + 1]
            for match in self._pattern.finditer(piece, before, before + _PIECE):
                start, end = (offset - before + edge for edge in match.span())
                if start < end and self._is_cued(text, start, end):
                    yield Span(start, end, self._settings.label, CERTAIN, "pattern")

    def _is_cued(self, text: str, start: int, end: int) -> bool:
        near = text[max(0, start - self._settings.within) : end + self._settings.within].lower()
        return not self._cues or any(cue in near for cue in self._cues)

"""Carries out a plan whose texts have been examined."""

import html
from bisect import bisect_right
from typing import Any

from maskwire.core.spans import Span, merge
from maskwire.core.values import Event
from maskwire.detect.risk import UNREADABLE
from maskwire.policy.nodes import Embedded, Markup, Members, Piece, Text, Whole
from maskwire.policy.operators import Rewriter, splice

_AS_THEY_ARE = frozenset((str, int, bool, type(None)))


def spans_to_mask(text: Text, mask_doubtful: bool) -> list[Span]:
    """Gives a text's spans, with its doubtful words if those are to be masked too."""
    spans, doubtful = text.detection.spans, text.detection.doubtful
    if not (mask_doubtful and doubtful):
        return spans
    return doubtful if doubtful[0].label == UNREADABLE else merge([*spans, *doubtful])


class Renderer:
    """Builds the masked event from a plan's nodes, whose texts have been examined."""

    def __init__(self, rewriter: Rewriter, mask_doubtful: bool) -> None:
        self.rewriter = rewriter
        self._mask_doubtful = mask_doubtful
        self._spans_of_pieces: dict[Text, list[Span]] = {}

    def render(self, node: Any) -> Event:
        if type(node) in _AS_THEY_ARE:
            return node
        match node:
            case Text():
                if node.as_id:
                    return self.render(node.as_id)
                spans = spans_to_mask(node, self._mask_doubtful)
                return self.rewriter.text(node.text, spans) if spans else node.text
            case Whole():
                return self.rewriter.value(node.value, node.label, node.operator)
            case Members():
                return self._members(node)
            case list():
                return [self.render(element) for element in node]
            case Embedded():
                return node.write(self.render(node.plan))
            case Markup():
                return self._markup(node)
            case Piece():
                return self._piece(node)
        return node

    def _members(self, node: Members) -> Event:
        """Keys that mask alike get a number, so that no value is lost."""
        members = node.make()
        copies: dict[Any, int] = {}
        for planned, value in node.pairs:
            key = wanted = planned if type(planned) is str else self.render(planned)
            while key in members:
                copies[wanted] = copies.get(wanted, 1) + 1
                key = f"{wanted}_{copies[wanted]}" if isinstance(wanted, str) else wanted + copies[wanted]
            members[key] = self.render(value)
        return members

    def _markup(self, node: Markup) -> str:
        """Tags inside a span come after its replacement, which is escaped so that a browser shows it."""
        text = node.text.text
        edits = [(start, end, self.render(tag)) for start, end, tag in node.tags]
        for span in spans_to_mask(node.text, self._mask_doubtful):
            edits.append((span.start, span.end, html.escape(self.rewriter.replacement(text, span))))
        return splice(text, sorted(edits, key=lambda edit: edit[0]))

    def _piece(self, node: Piece) -> str:
        if (spans := self._spans_of_pieces.get(node.text)) is None:
            spans = self._spans_of_pieces[node.text] = spans_to_mask(node.text, self._mask_doubtful)
        index = bisect_right(spans, node.start, key=lambda span: span.end)
        if index == len(spans) or spans[index].start >= node.end:
            return node.value
        return " " * node.value.startswith(" ") + f"<{spans[index].label}>"

"""Carries out a plan whose texts have been examined."""

from typing import Any

from maskwire.codecs.json_values import dump_json
from maskwire.core.spans import Span, merge
from maskwire.core.values import Event
from maskwire.detect.risk import UNREADABLE
from maskwire.policy.operators import Rewriter
from maskwire.policy.plan import Embedded, Members, Text, Whole


def spans_to_mask(text: Text, mask_doubtful: bool) -> list[Span]:
    """Gives a text's spans, with its doubtful words if those are to be masked too."""
    spans, doubtful = text.detection.spans, text.detection.doubtful
    if not (mask_doubtful and doubtful):
        return spans
    return doubtful if doubtful[0].label == UNREADABLE else merge([*spans, *doubtful])


def render(node: Any, rewriter: Rewriter, mask_doubtful: bool) -> Event:
    """Builds the masked event from a plan's node, whose texts have been examined."""
    match node:
        case Text():
            return rewriter.text(node.text, spans_to_mask(node, mask_doubtful))
        case Whole():
            return rewriter.value(node.value, node.label, node.operator)
        case Members():
            return _members(node, rewriter, mask_doubtful)
        case list():
            return [render(element, rewriter, mask_doubtful) for element in node]
        case Embedded():
            event = render(node.plan, rewriter, mask_doubtful)
            # Written anew even if unchanged: the original may hold a repeated key whose first value went unseen.
            return dump_json(event).decode()
    return node


def _members(node: Members, rewriter: Rewriter, mask_doubtful: bool) -> Event:
    """Keys that mask alike get a number, so that no value is lost."""
    members = node.make()
    copies: dict[Any, int] = {}
    for planned, value in node.pairs:
        key = wanted = render(planned, rewriter, mask_doubtful)
        while key in members:
            copies[wanted] = copies.get(wanted, 1) + 1
            key = f"{wanted}_{copies[wanted]}" if isinstance(wanted, str) else wanted + copies[wanted]
        members[key] = render(value, rewriter, mask_doubtful)
    return members

"""The events of a file: JSON Lines, one JSON array, or plain text."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

from maskwire.codecs.protocol import JsonCodec, TextCodec
from maskwire.core.errors import BadInputError, SetupError
from maskwire.pipeline.masker import Input
from maskwire.support.textfiles import cut_lines

_SPACE = re.compile(r"[\s\ufeff\x1a]*")
# It finds where a value ends, and leaves numbers as they are written.
_SCANNER = json.JSONDecoder(parse_int=str, parse_float=str)


class Line(NamedTuple):
    """One event of a file, or why it cannot be read. `size` is its length in the file."""

    number: int
    size: int
    input: Input | BadInputError


def text_lines(pieces: Iterable[str]) -> Iterator[Line]:
    """Blank lines are kept, so that the output lines up with the input."""
    return (Line(number, len(line) + 1, Input(line.encode(), TextCodec())) for number, line in cut_lines(pieces))


def json_events(name: str, pieces: Iterator[str], max_bytes: int) -> tuple[Iterator[Line], bool]:
    """Gives the events, and whether they are the elements of one array. Raises SetupError for other layouts."""
    head = _through_next_text(pieces)
    first = head[-1].lstrip("\ufeff").strip() if head else ""
    if first == "{":
        raise SetupError(f"{name} spreads one object over several lines. Put one event on each, as `jq -c .` does")
    is_array = first.startswith("[")
    if is_array and _end_of_value(first, 0) == len(first):
        head += (second := _through_next_text(pieces))
        is_array = not "".join(second).strip()
    whole = chain(head, pieces)
    texts = enumerate(_elements(name, whole, max_bytes), 1) if is_array else cut_lines(whole)
    lines = (
        Line(n, len(text) + 1, Input(text.encode(), JsonCodec())) for n, text in texts if not _is_blank(text, max_bytes)
    )
    return lines, is_array


def _is_blank(line: str, max_bytes: int) -> bool:
    """A line that was cut short may go on with anything."""
    return len(line) <= max_bytes and _skip_space(line, 0) == len(line)


def _through_next_text(pieces: Iterator[str]) -> list[str]:
    taken = []
    for piece in islice(pieces, 1000):
        taken.append(piece)
        if piece.strip():
            break
    return taken


def _elements(name: str, pieces: Iterator[str], max_bytes: int) -> Iterator[str]:
    """Holds a few times `max_bytes` of the array at most."""
    text, position, ahead = "", 0, 2 * max_bytes + 1000
    for number in count(1):
        if len(text) - position < ahead:
            text, position = _topped_up(text[position:], pieces, 2 * ahead), 0
        position = _skip_space(text, position)
        start = _skip_space(text, position + 1)
        sign, following = text[position : position + 1], text[start : start + 2]
        if (sign == "]" and not following) or (number == 1 and following.strip() == "]"):
            return
        end = _end_of_value(text, start) if sign == ("[" if number == 1 else ",") else None
        if end is None:
            raise SetupError(
                f"{name} is no complete JSON array: element {number} is not valid JSON, or far past limits.max_bytes"
            )
        yield text[start:end]
        position = end


def _topped_up(text: str, pieces: Iterator[str], length: int) -> str:
    parts, size = [text], len(text)
    while size < length and (piece := next(pieces, "")):
        parts.append(piece)
        size += len(piece)
    return "".join(parts)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _end_of_value(text: str, start: int) -> int | None:
    try:
        return _SCANNER.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None

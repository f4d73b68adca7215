"""Events from a file with one on each line, and batches of them."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from maskwire.codecs.json_values import parse_json
from maskwire.errors import BadInputError, SetupError
from maskwire.progress import progress_bar
from maskwire.textfiles import STANDARD_INPUT, numbered_lines, open_text
from maskwire.values import Event, Struct

_BATCH_RECORDS, _BATCH_CHARACTERS = 256, 200_000


class Line(NamedTuple):
    """`event` is a BadInputError if the line is bad. `size` is its length in the file."""

    number: int
    size: int
    event: Event


def json_lines(path: Path, max_bytes: int) -> Iterator[Line]:
    for index, (number, line) in enumerate(numbered_lines(path)):
        if index == 0 and line.strip() in ("[", "{", "[{"):
            raise SetupError(
                f"{path} spreads its JSON over several lines. Put one event on each, as `jq -c '.[]'` does"
            )
        try:
            yield Line(number, len(line) + 1, parse_json(within_limit(line, max_bytes)))
        except BadInputError as error:
            yield Line(number, len(line) + 1, error)


def text_lines(path: Path, max_bytes: int) -> Iterator[Line]:
    """Blank lines are kept, so that the output lines up with the input."""
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield Line(number, len(line), Struct(text=within_limit(line.rstrip("\n"), max_bytes)))
            except BadInputError as error:
                yield Line(number, len(line), error)


def within_limit(text: str, max_bytes: int) -> str:
    if len(text) * 4 > max_bytes and len(text.encode(errors="replace")) > max_bytes:
        raise BadInputError("too-large", f"the line is over limits.max_bytes ({max_bytes})")
    return text


def batches(path: Path, lines: Iterable[Line], description: str) -> Iterator[list[Line]]:
    """Shows progress through the file, unless the results go to the same terminal."""
    typed = path == STANDARD_INPUT and sys.stdin.isatty()
    size = path.stat().st_size if path.is_file() and path.suffix != ".gz" else None
    with progress_bar(description, size, wanted=not sys.stdout.isatty()) as advance:
        batch: list[Line] = []
        characters = 0
        for line in lines:
            batch.append(line)
            characters += line.size
            if typed or len(batch) == _BATCH_RECORDS or characters >= _BATCH_CHARACTERS:
                yield batch
                advance(characters)
                batch, characters = [], 0
        yield batch

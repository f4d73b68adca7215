"""A file's events, in batches."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from maskwire.core.errors import SetupError
from maskwire.files.events import Line, json_events, text_lines
from maskwire.files.table import Table
from maskwire.support.terminal import progress_bar
from maskwire.support.textfiles import STANDARD_INPUT, line_pieces, open_text

_BATCH_RECORDS, _BATCH_CHARACTERS = 256, 200_000


def read_batches(path: Path, kind: str, has_header: bool, max_bytes: int) -> Iterator[list[Line]]:
    """`kind` is json, csv or text. Raises SetupError for an unreadable file."""
    with open_pieces(path, max_bytes) as pieces:
        if kind == "json":
            yield from batches(path, json_events(str(path), pieces, max_bytes)[0])
        else:
            yield from batches(
                path, Table(path, pieces, has_header, max_bytes) if kind == "csv" else text_lines(pieces)
            )


@contextmanager
def open_pieces(path: Path, max_bytes: int) -> Iterator[Iterator[str]]:
    with suppress(OSError, ValueError):
        if path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno())):
            raise SetupError(f"the output goes to {path}, which is the input; name another file")
    with open_text(path) as file:
        yield line_pieces(file, max_bytes)


def batches(path: Path, lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Shows progress through the file, unless the results go to the same terminal."""
    typed = path == STANDARD_INPUT and sys.stdin.isatty()
    size = path.stat().st_size if path.is_file() and path.suffix != ".gz" else None
    with progress_bar("reading", size, wanted=not sys.stdout.isatty()) as advance:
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

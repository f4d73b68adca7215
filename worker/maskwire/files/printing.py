"""Reads a file's events, has a subclass rewrite them, and prints them in the form that they came in."""

import logging
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from maskwire.codecs.json_values import dump_json
from maskwire.codecs.protocol import Decoded
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event
from maskwire.files.events import Line, json_events, text_lines
from maskwire.files.reading import batches, open_pieces
from maskwire.files.table import Table, csv_line
from maskwire.pipeline.masker import Input

log = logging.getLogger(__name__)


class Rewritten(Protocol):
    @property
    def event(self) -> Event: ...

    @property
    def decoded(self) -> Decoded: ...


Result = TypeVar("Result", bound=Rewritten)


class FilePrinter(ABC, Generic[Result]):
    """A bad line is logged by its number, counted and left out. Its methods raise SetupError for an unreadable file."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.counts: Counter[str] = Counter()
        self.max_bytes = max_bytes
        self._path = path
        self._noun = "line"

    @abstractmethod
    def rewrite(self, inputs: list[Input]) -> list[Result | BadInputError]:
        """Gives the results of the file's next events."""

    def heading(self, columns: list[str]) -> dict[str, str]:
        """Gives the columns of a table to print, each with the name to print for it."""
        return {name: name for name in columns}

    def note(self, where: str, result: Result) -> None:
        """Is told of each good result."""

    def print_as(self, kind: str, has_header: bool) -> None:
        match kind:
            case "csv":
                self._print_csv(has_header)
            case "json":
                self._print_json()
            case _:
                self._print_text()

    def _print_text(self) -> None:
        with open_pieces(self._path, self.max_bytes) as pieces:
            for _, result in self._results(text_lines(pieces)):
                print_line(str(result.event.get("text", "")).encode(errors="replace"))

    def _print_json(self) -> None:
        """An array comes out as an array."""
        with self._json_events() as (lines, is_array):
            if is_array:
                print_line(b"[", end=b"")
            for index, (_, result) in enumerate(self._results(lines)):
                print_line(b"," * (is_array and index > 0) + dump_json(result.event), end=b"" if is_array else b"\n")
            if is_array:
                print_line(b"]")

    def _print_csv(self, has_header: bool) -> None:
        with open_pieces(self._path, self.max_bytes) as pieces:
            table = Table(self._path, pieces, has_header, self.max_bytes)
            heading = self.heading(table.columns)
            if has_header and heading:
                print_line(csv_line([*heading.values()], [*heading]).encode())
            for _, result in self._results(table):
                cells, originals = (
                    [str(row[name]) for name in heading] for row in (result.event, result.decoded.event)
                )
                print_line(csv_line(cells, originals).encode())

    @contextmanager
    def _json_events(self) -> Iterator[tuple[Iterator[Line], bool]]:
        with open_pieces(self._path, self.max_bytes) as pieces:
            lines, is_array = json_events(str(self._path), pieces, self.max_bytes)
            self._noun = "element" if is_array else "line"
            yield lines, is_array

    def _results(self, lines: Iterable[Line]) -> Iterator[tuple[Line, Result]]:
        for batch in batches(self._path, lines):
            results = iter(self.rewrite([line.input for line in batch if isinstance(line.input, Input)]))
            for line in batch:
                result = next(results) if isinstance(line.input, Input) else line.input
                if isinstance(result, BadInputError):
                    self.counts["bad"] += 1
                    log.error("%s %d is left out: %s", self._noun, line.number, result.detail)
                    continue
                self.note(f"{self._noun} {line.number}", result)
                yield line, result
            sys.stdout.buffer.flush()


def print_line(line: bytes, end: bytes = b"\n") -> None:
    sys.stdout.buffer.write(line + end)

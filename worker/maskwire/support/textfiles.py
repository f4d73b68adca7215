"""Text files as people save them: compressed or not, in any common encoding, with any line ending."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import chardet

from maskwire.core.errors import SetupError

STANDARD_INPUT = Path("-")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_HEAD_BYTES = 2**22
_LONGEST_LINE = 2**24
_DOS_END_OF_FILE = "\x1a"


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOBase]:
    """Opens a file, or standard input for `-`. Raises SetupError, also in the block, if it cannot be read as text."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise SetupError(f"cannot read {path}: {error.strerror}") from None
        try:
            if raw.peek(2)[:2] == b"\x1f\x8b":
                raw = stack.enter_context(gzip.open(raw))
            raw = io.BufferedReader(raw, _HEAD_BYTES)
            if (head := raw.peek()).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                raise SetupError(f"{path} is a workbook or an archive; export it as text first")
            found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS, compat_names=False)
            encoding = found["encoding"] or "utf-8"
            yield io.TextIOWrapper(raw, encoding)
        except UnicodeDecodeError:
            raise SetupError(f"{path} is not valid {encoding.upper()} throughout; save it as UTF-8") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise SetupError(f"{path} is a damaged or unfinished gzip file") from None


def line_pieces(file: io.TextIOBase, longest: int) -> Iterator[str]:
    """Gives the file line by line. A line of more than `longest` characters comes in several pieces."""
    return iter(lambda: file.readline(longest + 1), "")


def cut_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Numbers the lines of `line_pieces`, and gives the first piece of each. The rest of a long one is never held."""
    number, starts_a_line = 0, True
    for piece in pieces:
        if starts_a_line:
            number += 1
            yield number, "" if piece == _DOS_END_OF_FILE else piece.removesuffix("\n")
        starts_a_line = piece.endswith("\n")


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Gives each line that is not blank, with its number. Raises as `open_text` does, or for a giant line."""
    with open_text(path) as file:
        for number, line in cut_lines(line_pieces(file, _LONGEST_LINE)):
            if len(line) > _LONGEST_LINE:
                raise SetupError(f"{path}:{number}: the line is longer than {_LONGEST_LINE:,} characters")
            # Files that were joined have byte-order marks inside them.
            if (content := line.lstrip("\ufeff")).strip():
                yield number, content

"""Text files as people save them: compressed or not, in any common encoding, with any line ending."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from maskwire.errors import SetupError

STANDARD_INPUT = Path("-")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WINDOWS_FALLBACK = "maskwire-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _as_windows_1252)


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open a file, or standard input for `-`. Bytes that are not UTF-8 are read as Windows-1252."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise SetupError(f"cannot read {path}: {error.strerror}") from None
        try:
            if raw.peek(2)[:2] == b"\x1f\x8b":
                raw = stack.enter_context(gzip.open(raw))
            encoding = _encoding(path, raw.peek(4)[:4])
            errors = _WINDOWS_FALLBACK if encoding == "utf-8-sig" else "strict"
            yield io.TextIOWrapper(raw, encoding, errors, newline)
        except UnicodeDecodeError:
            raise SetupError(f"{path} is not valid {encoding.upper()}; save it as UTF-8") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise SetupError(f"{path} is a damaged or unfinished gzip file") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            # Files that were joined have byte-order marks inside them, and DOS ends a file with ^Z.
            if (content := line.lstrip("\ufeff").rstrip("\n\x1a")).strip():
                yield number, content


def _encoding(path: Path, head: bytes) -> str:
    if head in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise SetupError(f"{path} is a workbook or an archive; export it as text first")
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) == 4 and head.count(0) == 2 and head[0] != head[1]:
        return "utf-16-le" if head[1] == 0 else "utf-16-be"
    return "utf-8-sig"

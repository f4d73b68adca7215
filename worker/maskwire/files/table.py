"""CSV, as spreadsheets and people save it."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from clevercsv import Detector

from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.values import Struct
from maskwire.files.events import Line
from maskwire.pipeline.masker import Input
from maskwire.policy.cues import Role, cue_of

log = logging.getLogger(__name__)
_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 20_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Table:
    """`columns` are the header's names, made distinct. Titles above the header and blank rows are left out."""

    def __init__(self, path: Path, pieces: Iterator[str], has_header: bool, max_bytes: int) -> None:
        csv.field_size_limit(2**31 - 1)
        self._row_size = 0
        file = self._bounded(path, pieces, max_bytes)
        sample = list(islice(file, _SAMPLE_LINES))
        declared = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
        if declared:
            sample[0] = "\n"
        dialect = Detector().detect("".join(sample)[:_SAMPLE_CHARACTERS].replace("\0", ""), _DELIMITERS)
        delimiter = declared[1] if declared else (dialect and dialect.delimiter) or ","
        self._reader = csv.reader(chain(sample, file), delimiter=delimiter, strict=True, skipinitialspace=True)
        rows = _sample_rows(sample, delimiter)
        width = _usual_width(rows)
        self.columns = _distinct(self._header(path, rows, width) if has_header and width else [""] * width)

    def __iter__(self) -> Iterator[Line]:
        while True:
            number, self._row_size = self._reader.line_num + 1, 0
            try:
                cells = _trimmed(next(self._reader))
                if len(cells) > len(self.columns):
                    raise BadInputError("bad-row", f"it has {len(cells)} cells for {len(self.columns)} columns")
            except StopIteration:
                return
            except csv.Error:
                problem = f"a quote is misplaced or still open at line {self._reader.line_num}"
                yield Line(number, 1, BadInputError("bad-row", problem))
            except BadInputError as error:
                yield Line(number, 1, error)
            else:
                if cells:
                    cells += [""] * (len(self.columns) - len(cells))
                    event = Struct(zip(self.columns, cells, strict=True))
                    yield Line(number, sum(map(len, cells)) + len(cells), Input(event))

    def _bounded(self, path: Path, pieces: Iterator[str], max_bytes: int) -> Iterator[str]:
        """Where a row that is too long ends cannot be told without reading all of it, so it ends the file."""
        for number, piece in enumerate(pieces, 1):
            self._row_size += len(piece) * (number > _SAMPLE_LINES)
            if max(self._row_size, len(piece)) > max_bytes:
                raise SetupError(f"{path}:{number}: the row is over limits.max_bytes ({max_bytes}), or a quote is open")
            yield piece

    def _header(self, path: Path, rows: list[list[str]], width: int) -> list[str]:
        """The first full row, unless one above it has more names that fields are known by.

        A row that is half empty is not full: it holds titles of groups of columns.
        """
        filled = [sum(map(bool, row)) for row in rows]
        full = [index for index, row in enumerate(rows) if len(_trimmed(row)) >= width]
        first_full = next((index for index in full[:2] if 2 * filled[index] > width), full[0])
        wide = [index for index in range(first_full + 1) if 2 * len(_trimmed(rows[index])) > width]
        position = max(wide, key=lambda index: (sum(map(_is_known_name, rows[index])), index))
        try:
            for index, cells in enumerate(filter(None, map(_trimmed, self._reader))):
                if index == position:
                    return [cell.strip() for cell in cells] + [""] * (width - len(cells))
                log.warning("line %d stands above the header, and is left out", self._reader.line_num)
        except csv.Error:
            pass
        raise SetupError(f"{path} has no header row that can be read; check its quotes, or pass --no-header")


def _is_known_name(cell: str) -> bool:
    return len(cell.split()) <= 2 and cue_of(cell, "").role is not Role.UNKNOWN


def csv_line(cells: list[str], originals: list[str]) -> str:
    """A cell that masking has changed never starts as a formula does."""
    pairs = zip(cells, originals, strict=True)
    safe = [
        "'" + cell if cell != before and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
        for cell, before in pairs
    ]
    line = io.StringIO()
    csv.writer(line).writerow(safe)
    return line.getvalue().removesuffix("\r\n")


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip(" \t\xa0\x1a\ufeff"):
        end -= 1
    return cells[:end]


def _sample_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    return [row for row in csv.reader(sample, delimiter=delimiter, skipinitialspace=True) if _trimmed(row)]


def _usual_width(rows: list[list[str]]) -> int:
    """Of the most usual kind of row, without columns that are empty throughout."""
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length] * length, -length), default=0)
    return max((len(_trimmed(row)) for row in rows if len(row) == usual), default=0)


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        distinct[f"column_{position}" if not name else f"{name}_{position}" if name in distinct else name] = None
    return list(distinct)

"""`maskwire mask` and `maskwire tag`: the results of a file's events, on standard output."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from maskwire.codecs.json_values import dump_json
from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.values import Event, Prose
from maskwire.files.events import Line, json_events, text_lines
from maskwire.files.explain import explain
from maskwire.files.table import Table, csv_line
from maskwire.pipeline.conversations import OpenQuestions
from maskwire.pipeline.formats.items import span_rows
from maskwire.pipeline.masker import Input, Masked, Masker, blaming_the_input
from maskwire.support.terminal import progress_bar
from maskwire.support.textfiles import STANDARD_INPUT, line_pieces, open_text

log = logging.getLogger(__name__)
_BATCH_RECORDS, _BATCH_CHARACTERS = 256, 200_000


class FileMasker:
    """Prints the results of one file. A bad line is logged by its number, counted and left out.

    Its methods raise SetupError if the file cannot be read at all.
    """

    def __init__(self, masker: Masker, path: Path, explain_on: Console | None = None) -> None:
        self.counts: Counter[str] = Counter()
        self._masker = masker
        self._path = path
        self._console = explain_on
        self._noun = "line"
        self._questions = OpenQuestions(masker.policy.conversations.look_back)

    def print_text(self) -> None:
        with self._pieces() as pieces:
            for _, masked in self._results(text_lines(pieces)):
                _print(masked.event.get("text", "").encode())

    def print_json(self) -> None:
        """An array comes out as an array."""
        with self._json_events() as (lines, is_array):
            if is_array:
                _print(b"[", end=b"")
            for index, (_, masked) in enumerate(self._results(lines)):
                _print(b"," * (is_array and index > 0) + dump_json(masked.event), end=b"" if is_array else b"\n")
            if is_array:
                _print(b"]")

    def print_csv(self, has_header: bool) -> None:
        with self._pieces() as pieces:
            table, fields = Table(self._path, pieces, has_header, self._masker.limits.max_bytes), self._masker.fields
            columns = [name for name in table.columns if not fields.child(fields.root, name).drop]
            if has_header and columns:
                # The first row may be data after all, so it is examined as an object's keys are.
                [header] = self._masker.mask_or_raise([Input(dict.fromkeys(columns))])
                names = list(self._masker.renderer(mask_doubtful=False).render(header.plan.root))
                if names != columns:
                    log.warning("the header held personal data, and is masked; if the file has none, pass --no-header")
                _print(csv_line(names, columns).encode())
            for _, masked in self._results(table):
                cells, originals = ([row[name] for name in columns] for row in (masked.event, masked.decoded.event))
                _print(csv_line(cells, originals).encode())

    def print_tags(self) -> None:
        ids: dict[int, Event] = {}

        def message(line: Line) -> Input:
            event = self._masker.decode(line.input).event if isinstance(line.input, Input) else None
            if not isinstance(event, dict) or not isinstance(event.get("text"), str):
                raise BadInputError("no-text", 'it is not an object with a string under "text"')
            ids[line.number] = event.get("id", line.number)
            conversation = event.get("conversation")
            return Input(Prose(event["text"]), key=None if conversation is None else dump_json(conversation))

        with self._json_events() as (lines, _):
            for line, masked in self._results(line._replace(input=blaming_the_input(message, line)) for line in lines):
                answer = {"id": ids.pop(line.number), "spans": span_rows(masked.plan.texts[0].detection.spans)}
                route = "review" if masked.unsure else "publish"
                _print(dump_json(answer | {"risk": round(masked.risk, 6), "route": route, "language": masked.language}))

    @contextmanager
    def _pieces(self) -> Iterator[Iterator[str]]:
        with suppress(OSError, ValueError):
            if self._path.is_file() and os.path.samestat(self._path.stat(), os.fstat(sys.stdout.fileno())):
                raise SetupError(f"the output goes to {self._path}, which is the input; name another file")
        with open_text(self._path) as file:
            yield line_pieces(file, self._masker.limits.max_bytes)

    @contextmanager
    def _json_events(self) -> Iterator[tuple[Iterator[Line], bool]]:
        with self._pieces() as pieces:
            lines, is_array = json_events(str(self._path), pieces, self._masker.limits.max_bytes)
            self._noun = "element" if is_array else "line"
            yield lines, is_array

    def _results(self, lines: Iterable[Line]) -> Iterator[tuple[Line, Masked]]:
        for batch in self._batches(lines):
            results = iter(self._mask_in_order([line.input for line in batch if isinstance(line.input, Input)]))
            for line in batch:
                result = next(results) if isinstance(line.input, Input) else line.input
                if isinstance(result, BadInputError):
                    self.counts["bad"] += 1
                    log.error("%s %d is left out: %s", self._noun, line.number, result.detail)
                    continue
                self.counts["unsure" if result.unsure else "sure"] += 1
                if self._console:
                    explain(self._console, f"{self._noun} {line.number}", result)
                yield line, result
            sys.stdout.buffer.flush()

    def _mask_in_order(self, inputs: list[Input]) -> list[Masked | BadInputError]:
        """An event that turns out to follow a question is masked again, with it."""
        results, questions = self._masker.mask(inputs), self._questions
        turns = (result.turn if isinstance(result, Masked) else None for result in results)
        asked = {index: found for index, turn in enumerate(turns) if (found := questions.take(questions.read_to, turn))}
        again = self._masker.mask([replace(inputs[index], question=question) for index, question in asked.items()])
        for index, result in zip(asked, again, strict=True):
            results[index] = result
        return results

    def _batches(self, lines: Iterable[Line]) -> Iterator[list[Line]]:
        """Shows progress through the file, unless the results go to the same terminal."""
        typed = self._path == STANDARD_INPUT and sys.stdin.isatty()
        size = self._path.stat().st_size if self._path.is_file() and self._path.suffix != ".gz" else None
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


def _print(line: bytes, end: bytes = b"\n") -> None:
    sys.stdout.buffer.write(line + end)

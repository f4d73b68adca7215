"""Labelled messages, from our JSON Lines, a Doccano export or CoNLL columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from maskwire.core.errors import SetupError
from maskwire.core.labels import LABELS, our_label, split_tag
from maskwire.support.textfiles import numbered_lines

ALL_LABELS = frozenset(LABELS)
IGNORE = "IGNORE"
Entity = tuple[int, int, str]
Part = tuple[str, str | None]


@dataclass(frozen=True)
class Example:
    """`spans` is complete for the labels in `labelled`. Masking an `ignore` range is neither right nor wrong."""

    id: str
    text: str = field(repr=False)
    spans: tuple[Entity, ...] = ()
    labelled: frozenset[str] = ALL_LABELS
    ignore: tuple[tuple[int, int], ...] = ()
    language: str = ""

    @classmethod
    def from_parts(
        cls, name: str, parts: Iterable[Part], labelled: frozenset[str] = ALL_LABELS, language: str = ""
    ) -> "Example":
        text = ""
        marked = []
        for part, label in parts:
            if label and part:
                marked.append((len(text), len(text) + len(part), label))
            text += part
        ignore = tuple((start, end) for start, end, label in marked if label == IGNORE)
        return cls(name, text, tuple(span for span in marked if span[2] != IGNORE), labelled, ignore, language)

    def parts(self) -> list[Part]:
        """The text in pieces, each with its label, IGNORE or None."""
        parts: list[Part] = []
        position = 0
        for start, end, label in sorted([*self.spans, *((start, end, IGNORE) for start, end in self.ignore)]):
            if start >= position:
                parts += [(self.text[position:start], None), (self.text[start:end], label)]
                position = end
        return [*parts, (self.text[position:], None)]


def read_corpus(path: Path, label_map: dict[str, str] | None = None, texts: Path | None = None) -> list[Example]:
    """Reads a file in any of the three formats. With `texts`, records find theirs there by id. Raises SetupError."""
    lines = list(numbered_lines(path))
    if not lines:
        raise SetupError(f"{path} holds no messages")
    if lines[0][1].lstrip().startswith(('{"', "{ ")) or ".json" in path.name:
        return list(_read_records(path, lines, label_map or {}, read_texts(texts) if texts else {}))
    return list(_read_columns(path, lines, label_map or {}))


def read_texts(path: Path) -> dict[str, str]:
    """Gives the texts of a JSON Lines file by id, whether labelled or not. Raises SetupError."""
    return {example.id: example.text for example in read_unlabelled(path)}


def read_unlabelled(path: Path) -> list[Example]:
    """Gives the messages of a JSON Lines file as examples that are complete for no label. Raises SetupError."""
    examples = []
    for number, line in numbered_lines(path):
        record = _parse(f"{path}:{number}", line)
        text, language = _text(f"{path}:{number}", record.get("text")), str(record.get("lang") or "")
        examples.append(Example(str(record.get("id", number)), text, labelled=frozenset(), language=language))
    return examples


def _parse(place: str, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise SetupError(f"{place}: not a JSON object; the file must hold one on each line")
    return record


def _text(place: str, text: object) -> str:
    if not isinstance(text, str):
        raise SetupError(f'{place}: "text" is missing or not a string')
    return text


def _read_records(
    path: Path, lines: list[tuple[int, str]], label_map: dict[str, str], texts: dict[str, str]
) -> Iterator[Example]:
    for number, line in lines:
        place = f"{path}:{number}"
        record = _parse(place, line)
        name = str(record.get("id", number))
        text = _text(place, record.get("text", record.get("data", texts.get(name))))
        marked = next((record[key] for key in ("spans", "entities", "label", "labels") if key in record), None)
        if not isinstance(marked, list):
            raise SetupError(f'{place}: no list of "spans" (or Doccano\'s "label" or "entities"); [] means no entity')
        try:
            spans = sorted({_entity(place, text, span, label_map) for span in marked})
            ignore = [_entity(place, text, [*pair, "O"], {})[:2] for pair in record.get("ignore", [])]
            labelled = frozenset(_label(place, label, label_map) for label in record.get("labelled", LABELS))
        except (TypeError, KeyError, ValueError, AttributeError):
            raise SetupError(f"{place}: a span must be [start, end, label]") from None
        entities = tuple(span for span in spans if span[2] != "O")
        if any(first[1] > second[0] for first, second in pairwise(entities)):
            raise SetupError(f"{place}: spans overlap")
        ignore += [span[:2] for span in spans if span[2] == "O"]
        yield Example(name, text, entities, labelled - {"O"}, tuple(ignore), str(record.get("lang") or ""))


def _entity(place: str, text: str, span: Any, label_map: dict[str, str]) -> Entity:
    start, end, label = (
        (span["start_offset"], span["end_offset"], span["label"]) if isinstance(span, dict) else span[:3]
    )
    if type(start) is not int or type(end) is not int or not 0 <= start < end <= len(text):
        raise SetupError(f"{place}: a span's offsets must be whole numbers within its text of {len(text)} characters")
    return start, end, _label(place, label, label_map)


def _label(place: str, name: str, label_map: dict[str, str]) -> str:
    if (label := our_label(name, label_map)) is None:
        # A misplaced column puts message words here, so only what looks like a label is shown.
        shown = f" {name}" if name.isupper() and name.replace("_", "").isalpha() else ""
        raise SetupError(f"{place}: unknown label{shown}; use one of {', '.join(LABELS)}, or map it with --map")
    return label


def column_sentences(path: Path, lines: Iterable[tuple[int, str]]) -> list[list[tuple[int, str, str]]]:
    """Gives each row of a CoNLL file as its line number, first column (the word) and last (the tag)."""
    sentences: list[list[tuple[int, str, str]]] = []
    previous = -1
    for number, line in lines:
        columns = line.split()
        if columns[0] == "-DOCSTART-" or (columns[0] == "#" and "=" in columns[2:3]):
            continue
        if len(columns) < 2:
            raise SetupError(f"{path}:{number}: expected JSON, or CoNLL columns with a word first and its tag last")
        if number != previous + 1:
            sentences.append([])
        previous = number
        sentences[-1].append((number, columns[0], columns[-1]))
    return sentences


def _read_columns(path: Path, lines: list[tuple[int, str]], label_map: dict[str, str]) -> Iterator[Example]:
    """Tags are in IOB1, IOB2 or BIOES."""
    sentences: list[list[tuple[str, str, str]]] = []
    for rows in column_sentences(path, lines):
        sentences.append([])
        for number, word, tag in rows:
            position, name = split_tag(tag)
            label = _label(f"{path}:{number}", name, label_map)
            sentences[-1].append((word, position, IGNORE if label == "O" and name != "O" else label))
    # Such corpora mark a few classes only, and say nothing about the others.
    labelled = ALL_LABELS & {label for sentence in sentences for _, _, label in sentence}
    for index, sentence in enumerate(sentences, 1):
        yield Example.from_parts(f"{path.name}-{index}", _join_words(sentence), labelled)


def _join_words(sentence: list[tuple[str, str, str]]) -> list[Part]:
    parts: list[Part] = []
    open_label = None
    for word, position, label in sentence:
        if label == open_label and position not in ("B", "S", "U"):
            parts[-1] = (f"{parts[-1][0]} {word}", label)
        else:
            parts += [(" " if parts else "", None), (word, None if label == "O" else label)]
        open_label = None if position in ("E", "L", "S", "U") else label
    return parts

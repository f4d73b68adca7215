"""The parts of a plan. It has the event's shape, with one of these wherever there is work to do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any

from maskwire.core.records import Question
from maskwire.core.values import Event
from maskwire.detect.detector import Detection
from maskwire.detect.normalize import Normalized
from maskwire.settings.policy import Operator


class Kind(IntEnum):
    """Only prose is sentences. The tagger's doubts about the other kinds would hold every event."""

    PROSE = auto()
    # What looks like an enum value, under a name that says nothing.
    TOKEN = auto()
    ENUM = auto()
    STANDARD = auto()
    KEY = auto()


@dataclass(slots=True, repr=False, eq=False)
class Text:
    """A string to examine. A reply has its `question`. One that `is_copy` may repeat other texts of its event."""

    text: str
    kind: Kind
    path: str
    question: Question | None = None
    is_copy: bool = False
    normalized: Normalized | None = None
    detection: Detection = Detection([], 0.0, [])  # noqa: RUF009
    # Set if the event has the same string as an id elsewhere.
    as_id: "Whole | None" = None


@dataclass(slots=True, repr=False)
class Whole:
    """A value to replace whole. Without an operator, its label's applies. If it `spreads`, so are its mentions."""

    value: Any
    label: str | None
    operator: Operator | None
    path: str
    spreads: bool = True


@dataclass(slots=True, repr=False)
class Members:
    """An object, whose keys may need masking too."""

    pairs: list[tuple[Any, Any]]
    make: type[dict[str, Any]]


@dataclass(slots=True, repr=False)
class Embedded:
    """A document inside a string. `write` gives the string for its masked event."""

    text: str
    plan: Any
    write: Callable[[Event], str]


@dataclass(slots=True, repr=False)
class Markup:
    """HTML: its visible text, and the plans of the tags that take the place of `text[start:end]`."""

    text: Text
    tags: list[tuple[int, int, Any]]


@dataclass(slots=True, repr=False)
class Piece:
    """One entry of a list of words or tokens, which stands at `start:end` in the text that they make up."""

    value: str
    text: Text
    start: int = 0
    end: int = 0

"""What a parser makes of a string."""

from collections.abc import Callable
from typing import NamedTuple

from maskwire.core.values import Event
from maskwire.policy.cues import Cue


class Document(NamedTuple):
    """`write` gives the string for the masked `event`, from which the policy may have dropped fields."""

    event: Event
    write: Callable[[Event], str]


class Cued(NamedTuple):
    """A value in a document, of which the format says what it is."""

    value: str
    cue: Cue

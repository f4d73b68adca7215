"""What a decoded event is made of, beyond Python's own types. Codecs make these, and the policy reads them."""

from dataclasses import dataclass, field
from typing import Any

Event = Any


class Struct(dict[str, Any]):
    """An object whose keys come from a schema or a header row, so they hold no personal data."""


@dataclass(frozen=True)
class ExactNumber:
    """A JSON number as it was written, which a float or a 64-bit integer would change."""

    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Symbol:
    """One of the values that a schema lists for an enum."""

    value: Any


class Prose(str):
    """A text that is examined as a message, whatever its form."""

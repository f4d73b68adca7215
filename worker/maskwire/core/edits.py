"""A verdict, in the form that the pipeline applies to its event. It holds no text."""

from typing import NamedTuple

from pydantic import BaseModel

Row = tuple[int, int, str]


class TextEdits(NamedTuple):
    """The spans of one text, known by a digest of its path and content, since the policy may have changed meanwhile.

    `blanks` get the placeholder whatever their label. `cleared` are proposed spans that a reviewer took away.
    """

    digest: str
    reviewed: bool
    spans: list[Row]
    added: list[Row]
    cleared: list[Row]
    blanks: list[Row]


class ReviewEdits(BaseModel, frozen=True):
    action: str
    texts: list[TextEdits]

"""HTML, as the text that a reader sees and the tags that stand in it."""

import html
import re
from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple

from maskwire.core.values import Event
from maskwire.policy.cues import Cue, Role
from maskwire.policy.documents.document import Cued, Document

_INLINE = "a abbr b bdi bdo big code del em font i ins kbd mark s small span strike strong sub sup tt u wbr o:p"
_CELLS = "td th dt dd img input label button option"
_BLOCKS = (
    "html head body title meta link style div p br hr pre blockquote center h1 h2 h3 h4 h5 h6 ul ol li dl table "
    "thead tbody tfoot tr col colgroup section article header footer nav main figure figcaption form select"
)
# What each tag puts between the texts on either side of it.
_GAPS = {tag: gap for gap, tags in {"": _INLINE, " ": _CELLS, "\n": _BLOCKS}.items() for tag in tags.split()}
_LOOKS = re.compile(
    "class|style|dir|lang|v?align|width|height|(?:bg)?color|face|size|border|cell(?:padding|spacing)|(?:col|row)span"
    "|target|rel|role|charset|http-equiv|xmlns"
)
_FIRST_TAG = re.compile(r"<([A-Za-z][\w:]*)")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:]*)\s*>")
_SURELY_MARKUP = re.compile(r"(?i)</[a-z][\w:]*>|<(?:w?br|hr|img|p)\b")
_PLAIN_DECLARATION = re.compile(
    r"""(?i)doctype html(?: public "-//w3c//[\w./ ]*"(?: "http://www\.w3\.org/[\w./-]*")?)?"""
)


class Page(NamedTuple):
    """`text` has its character references as they came. Each tag replaces `text[start:end]`."""

    text: str
    tags: list[tuple[int, int, str | Document]]


def starts_as_html(text: str) -> bool:
    """XML's own names, such as `<Body>`, have capitals as HTML's do not."""
    first = _FIRST_TAG.search(text)
    return bool(first and first[1].lower() in _GAPS and not first[1].istitle())


def read_html(text: str) -> Page | None:
    """What is no tag of HTML's, such as `<maria@example.org>` or a comment, stays in the text."""
    if not _SURELY_MARKUP.search(text):
        return None
    finder = _TagFinder(text)
    try:
        # Without `close`, which takes quadratic time over broken tags. What is left unparsed is text.
        finder.feed(text)
    except AssertionError:
        return None
    parts, tags, read, length = [], [], 0, 0
    for start, end, gap, tag in finder.found:
        length += start - read
        tags.append((length, length + len(gap), tag))
        parts += [text[read:start], gap]
        read, length = end, length + len(gap)
    return Page("".join([*parts, text[read:]]), tags) if tags else None


class _TagFinder(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[int, int, str, str | Document]] = []
        self._text = text
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        raw = self.get_starttag_text() or ""
        if tag in _GAPS:
            self._add(len(raw), _GAPS[tag], _start_tag(raw, tag, attrs) if attrs else raw)

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        if tag in _GAPS and (closing := _CLOSING_TAG.match(self._text, self._position())):
            self._add(len(closing[0]), _GAPS[tag], closing[0])

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "style":
            self._add(len(data), "", Document(Cued(data, Cue(Role.STANDARD)), str))

    def handle_decl(self, decl: str) -> None:
        if _PLAIN_DECLARATION.fullmatch(decl):
            self._add(len(decl) + 3, "", f"<!{decl}>")

    def _add(self, length: int, gap: str, tag: str | Document) -> None:
        self.found.append((self._position(), self._position() + length, gap, tag))

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column


def _start_tag(raw: str, tag: str, attributes: list[tuple[str, str | None]]) -> Document:
    plain = dict(attributes)

    def write(masked: Event) -> str:
        # Of two attributes with one name, only the last was examined.
        if masked == plain and len(plain) == len(attributes):
            return raw
        written = (html.escape(name) + ("" if v is None else f'="{html.escape(v)}"') for name, v in masked.items())
        return f"<{' '.join([tag, *written])}{'/' * raw.endswith('/>')}>"

    looks = {name: Cued(value, Cue(Role.STANDARD)) for name, value in plain.items() if value and _LOOKS.fullmatch(name)}
    return Document(plain | looks, write)

"""Texts that come word by word, as in a transcript or a language model's tokens. They are examined whole."""

from typing import Any

from maskwire.policy.nodes import Piece

_WORD_KEYS = frozenset(("word", "Word", "token", "text", "Text", "content", "punctuated_word", "w"))
_TIMING_KEYS = frozenset(
    ("start", "start_time", "startTime", "start_ms", "startOffset", "offset", "Offset", "ts", "confidence", "logprob")
)
_LIST_NAMES = ("words", "tokens", "pieces", "lemmas")
# How tokenizers write a space before a token, and that there is none.
_SPACE_MARKS, _NO_SPACE_MARK = " \n▁Ġ", "##"
_LONGEST_PIECE = 30


def word_keys(members: dict[Any, Any]) -> list[str]:
    """Gives the keys under which an element of a list, such as `{"word": "hi", "start": 0.4}`, has its word."""
    if _TIMING_KEYS.isdisjoint(members):
        return []
    return [key for key in _WORD_KEYS.intersection(members) if _is_piece(members[key])]


def is_word_list(name: str, values: list[Any]) -> bool:
    """A list of access tokens is none, since each of those is long or mixes letters and digits."""
    is_marked = any(isinstance(value, str) and value.startswith((_NO_SPACE_MARK, "▁", "Ġ")) for value in values)
    return (is_marked or name.lower().endswith(_LIST_NAMES)) and all(
        _is_piece(value)
        and (len(value) < 6 or value.lstrip(_SPACE_MARKS + "#").rstrip(".,?!").isalpha() or value.isdigit())
        for value in values
    )


def lies_within(path: str, path_of_pieces: str) -> bool:
    """Whether a place is in a list inside the objects that hold those pieces."""
    holder = path_of_pieces.rpartition(".")[0] + "."
    return holder.endswith("[].") and path.startswith(holder) and "[]" in path.removeprefix(holder)


def join(pieces: list[Piece]) -> None:
    """Writes the text that the pieces make up, and tells each where it stands."""
    has_own_spaces = any(piece.value.startswith(tuple(_SPACE_MARKS)) for piece in pieces)
    parts: list[str] = []
    length = 0
    for piece in pieces:
        word = piece.value.lstrip(_SPACE_MARKS).removeprefix(_NO_SPACE_MARK)
        spaced = piece.value.startswith(tuple(_SPACE_MARKS)) if has_own_spaces else word == piece.value
        gap = " " * (spaced and length > 0)
        piece.start = length + len(gap)
        piece.end = length = piece.start + len(word)
        parts += [gap, word]
    pieces[0].text.text, pieces[0].text.is_copy = "".join(parts), True


def _is_piece(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_PIECE and " " not in value.strip()

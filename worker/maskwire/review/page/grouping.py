"""Finds the wording that messages share. It works on salted codes of their words, and keeps no text."""

import re
import secrets
from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import count, pairwise
from typing import NamedTuple

from maskwire.detect.risk import UNREADABLE
from maskwire.detect.words import MARKS, UNSPACED
from maskwire.pipeline.formats.items import ItemField
from maskwire.policy.wordings import LETTERS, Wording

# A token's code is odd for a word and even for a space or a sign. This one stands for a slot.
SLOT = 0
Pattern = tuple[int, ...]
_UNNAMED = "VALUE"
_TOKEN = re.compile(rf"(?:[{UNSPACED}](?<=\w)[{MARKS}]*+)++|(?:[^\W_{UNSPACED}][{MARKS}]*+)++|\s+|.", re.DOTALL)
_MOST_TOKENS = 400
_MOST_FAMILIES = 5000
_FAMILIES_PER_PAIR = 8
_SHARED_WORDS = 0.6
_SETTLED_SIZE, _SETTLED_SHARED_WORDS = 10, 0.8


class _Token(NamedTuple):
    start: int
    end: int
    code: int


@dataclass(eq=False)
class Family:
    """Every member is `pattern` with something in its slots."""

    id: int
    pattern: Pattern
    size: int = 0
    pairs: list[int] = field(default_factory=list)


class Grouper:
    """Remembers the families that grew last, so its memory is bounded however many messages are unique."""

    def __init__(self) -> None:
        self._salt = secrets.token_hex(8)
        self._ids = count(1)
        self._recent: OrderedDict[int, Family] = OrderedDict()
        self._by_pair: dict[int, list[Family]] = {}

    def word_codes(self, words: Iterable[str]) -> list[bytes]:
        return [(hash(self._salt + word) & 0xFFFFFFFF).to_bytes(4) for word in words]

    def place(self, topic: str, text: ItemField) -> tuple[Family, int] | None:
        """The text's family, and a code for its own form. None if it is too long to be a wording."""
        if len(tokens := self._tokens(text)) > _MOST_TOKENS:
            return None
        form = tuple(token.code for token in tokens)
        scope = hash((topic, text.path))
        pairs = [hash((scope, *pair)) for pair in pairwise((1, *_words(form), 1))]
        votes = Counter(family for pair in pairs for family in self._by_pair.get(pair, ()))
        for family, shared in votes.most_common(3):
            if 4 * shared >= len(pairs) and (pattern := _widened(family, form)):
                family.pattern = pattern
                break
        else:
            family = self._found(form, pairs)
        family.size += 1
        self._recent.move_to_end(family.id)
        return family, hash(form)

    def wording(self, topic: str, text: ItemField, pattern: Pattern | None) -> Wording:
        """The pattern in the words of one of its members. Without a pattern, the text's own form."""
        tokens = self._tokens(text)
        form = tuple(token.code for token in tokens)
        pieces = _pieces(pattern or form)
        starts = _locate(pieces, form)
        if starts is None:
            return self.wording(topic, text, None)
        edges = [token.start for token in tokens] + [len(text.text)]
        bounds = [(edges[start], edges[start + len(piece)]) for start, piece in zip(starts, pieces, strict=True)]
        slots = [_label(text, before[1], after[0]) for before, after in pairwise(bounds)]
        return Wording(topic, text.path, tuple(text.text[start:end] for start, end in bounds), tuple(slots))

    def _tokens(self, text: ItemField) -> list[_Token]:
        """What was found, and whatever has a digit, is a slot from the start. A sender's name is often fixed."""
        hidden = bytearray(len(text.text))
        for start, end, label, _ in text.spans:
            if label != "ORGANIZATION":
                hidden[start:end] = b"\1" * (end - start)
        tokens: list[_Token] = []
        for match in _TOKEN.finditer(text.text):
            word, (start, end) = match[0], match.span()
            is_word = word[0].isalnum()
            if hidden.find(1, start, end) < 0 and (not is_word or LETTERS.fullmatch(word)):
                tokens.append(_Token(start, end, (hash(self._salt + word) >> 2 << 2) + (1 if is_word else 2)))
                continue
            # One slot for `1,250.00` as for `84`.
            if len(tokens) > 1 and tokens[-2].code == SLOT and text.text[tokens[-1].start : start] in tuple(".,:/-"):
                tokens.pop()
            if tokens and tokens[-1].code == SLOT:
                start = tokens.pop().start
            tokens.append(_Token(start, end, SLOT))
        return tokens

    def _found(self, form: Pattern, pairs: list[int]) -> Family:
        family = Family(next(self._ids), form, pairs=list(set(pairs)))
        self._recent[family.id] = family
        for pair in family.pairs:
            families = self._by_pair.setdefault(pair, [])
            if len(families) >= _FAMILIES_PER_PAIR:
                families.remove(min(families, key=lambda rival: rival.size))
            families.append(family)
        if len(self._recent) > _MOST_FAMILIES:
            _, oldest = self._recent.popitem(last=False)
            for pair in oldest.pairs:
                if not (others := [rival for rival in self._by_pair.pop(pair, ()) if rival is not oldest]):
                    continue
                self._by_pair[pair] = others
        return family


def _words(pattern: Pattern) -> list[int]:
    return [code for code in pattern if code & 1]


def _widened(family: Family, form: Pattern) -> Pattern | None:
    """The family's pattern, with slots wherever the new form differs. None if too few words would be left."""
    own, new = len(_words(family.pattern)), len(_words(form))
    if _locate(_pieces(family.pattern), form) is not None:
        return family.pattern if form == family.pattern or own >= max(3, new / 2) else None
    share = _SETTLED_SHARED_WORDS if family.size >= _SETTLED_SIZE else _SHARED_WORDS
    enough = max(3, min(share * own, own - 1), new / 2)
    # Aligning is slow, and cannot keep more words than the two have in common.
    if (Counter(_words(family.pattern)) & Counter(_words(form))).total() < enough:
        return None
    widened: list[int] = []
    for kind, start, end, _, _ in SequenceMatcher(None, family.pattern, form, autojunk=False).get_opcodes():
        for code in family.pattern[start:end] if kind == "equal" else (SLOT,):
            if code != SLOT or widened[-1:] != [SLOT]:
                widened.append(code)
    return tuple(widened) if len(_words(tuple(widened))) >= enough else None


def _pieces(pattern: Pattern) -> list[Pattern]:
    """What lies before, between and after the slots."""
    cuts = [-1, *(index for index, code in enumerate(pattern) if code == SLOT), len(pattern)]
    return [pattern[before + 1 : after] for before, after in pairwise(cuts)]


def _locate(pieces: Sequence[Pattern], form: Pattern) -> list[int] | None:
    """Where in the form each piece starts."""
    if len(pieces) == 1:
        return [0] if form == pieces[0] else None
    position, tail = len(pieces[0]), len(form) - len(pieces[-1])
    if position > tail or form[:position] != pieces[0] or form[tail:] != pieces[-1]:
        return None
    starts = [0]
    for piece in pieces[1:-1]:
        fits = (start for start in range(position, tail - len(piece) + 1) if form[start : start + len(piece)] == piece)
        if (start := next(fits, None)) is None:
            return None
        starts.append(start)
        position = start + len(piece)
    return [*starts, tail]


def _label(text: ItemField, start: int, end: int) -> str:
    inside = (span[2] for span in (*text.spans, *text.doubtful) if span[0] < end and start < span[1])
    return next((label for label in inside if label != UNREADABLE), _UNNAMED)

"""The encoder of model folder format 2: cased multilingual pieces, and what the small network reads of a word.

A line of the vocabulary is a piece, a tab, and the piece's log probability.
"""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from maskwire.detect.taggers.encoding import DIGITS, LINK, SYMBOL, Description, Encoder, first_and_last, kind_of
from maskwire.detect.taggers.lexicon import Lexicon
from maskwire.detect.words import fold

PADDING, UNKNOWN, HIDDEN = range(3)
SPECIAL_PIECES = ("<pad>", "<unk>", "<mask>")
WORD_START = "▁"

# The columns of a step after LEXICON. None depends on letter case, so `rahul` looks like `Rahul` but for its shape.
STEM, SPLIT, LOWER_FIRST, LOWER_SECOND, LOWER_LAST, TITLE_FIRST, WHOLE_WORD = range(3, 10)
# Two prefixes and three suffixes follow.
COLUMNS_PER_WORD = WHOLE_WORD + 6
SPLITS = 25
AFFIXES = 2**16
# How far each layer of the small network looks to either side, and the most that one of its activations can be.
DILATIONS = (1, 2, 4, 8, 1)
CEILING = 8.0
_LONGEST_WORD = 40
_SHORTEST_STEM = 4
# `Saraaaa` is read as `Sara`. A run of x is a kiss, or hides digits.
_STRETCHED_END = re.compile(r"(?<=\w\w)([^\WxXхХ])\1{2,}$")


class UnigramEncoder(Encoder):
    format = 2
    hidden_piece = HIDDEN

    def __init__(self, vocabulary: Sequence[str], lexicon: Lexicon) -> None:
        super().__init__(vocabulary, lexicon, COLUMNS_PER_WORD - STEM)
        self._pieces = SentencePieceProcessor(model_proto=_serialized_model(vocabulary))
        self._cached_stand_in = lru_cache(2048)(self._describe_stand_in)

    def describe(self, word: str) -> Description:
        kind = kind_of(word)
        if kind == SYMBOL:
            return Description(kind, self._split(word)[-1:], 0, self._features(word, self._split(word)[-1:]))
        if kind == LINK or kind >= DIGITS:
            return self._cached_stand_in(kind, "http" if kind == LINK else _stand_in(word))
        word = _STRETCHED_END.sub(r"\1", word[:_LONGEST_WORD])
        folded = fold(word)
        lower, title = [self._split(WORD_START + form) for form in cased_forms(word)]
        # Capitals would fall apart into letters, so such a word is read in the case that splits it least.
        as_title = len(title) < len(lower) if word.isupper() and len(word) > 1 else word[0].isupper()
        features = self._features(folded, lower, title, self._stem_entry(folded))
        return Description(kind, title if as_title else lower, self.lexicon.entry(folded), features)

    def pieces_of(self, lower_case: str) -> list[int]:
        return self._split(WORD_START + lower_case) if lower_case.isalpha() else super().pieces_of(lower_case)

    def _describe_stand_in(self, kind: int, word: str) -> Description:
        pieces = self._split(WORD_START + word)
        return Description(kind, pieces, 0, self._features(word, pieces))

    def _split(self, text: str) -> list[int]:
        pieces: list[int] = self._pieces.encode(text)
        return pieces

    def _stem_entry(self, folded: str) -> int:
        """The entry of the word without an ending, as in `Warszawie`, or without an Arabic one-letter prefix."""
        stems = [folded[:-cut] for cut in (1, 2, 3) if len(folded) - cut >= _SHORTEST_STEM]
        if folded.startswith(("و", "ب", "ل", "ف")):
            stems.insert(0, folded[1:])
        return next(filter(None, map(self.lexicon.entry, stems)), 0)

    @staticmethod
    def _features(folded: str, lower: list[int], title: list[int] | None = None, stem: int = 0) -> list[int]:
        split = min(len(lower), 4) * 5 + min(len(title or ()), 4)
        parts = folded, f"{folded[:2]}-", f"{folded[:4]}-", f"-{folded[-2:]}", f"-{folded[-3:]}", f"-{folded[-4:]}"
        hashed = [zlib.crc32(part.encode()) % (AFFIXES - 1) + 1 for part in parts]
        return [stem, split, *first_and_last(lower, 3, PADDING), title[0] if title else PADDING, *hashed]


def _serialized_model(vocabulary: Sequence[str]) -> bytes:
    """Gives a SentencePiece model that splits a text just as it is."""
    as_it_is = {"add_dummy_prefix": False, "remove_extra_whitespaces": False, "escape_whitespaces": False}
    model = ModelProto(normalizer_spec=as_it_is)
    for piece, score in (line.split("\t") for line in vocabulary):
        model.pieces.add(piece=piece, score=float(score))
    model.pieces[UNKNOWN].type = ModelProto.SentencePiece.UNKNOWN
    serialized: bytes = model.SerializeToString()
    return serialized


def cased_forms(word: str) -> tuple[str, str]:
    """Gives the word in lower case and with a capital. Python would give the Turkish İ a second dot."""
    lower = word.replace("İ", "i").lower()
    return lower, word[0].upper() + lower[1:]


def _stand_in(digits: str) -> str:
    """The digits of a long number say nothing that its shape does not."""
    return digits if len(digits) <= 2 or (len(digits) == 4 and digits[:2] in ("19", "20")) else "000"

"""The encoder of model folder format 1: uncased English word pieces."""

from collections.abc import Sequence

from tokenizers.models import WordPiece

from maskwire.detect.taggers.encoding import DIGITS, LINK, SYMBOL, Description, Encoder, kind_of
from maskwire.detect.taggers.lexicon import Lexicon
from maskwire.detect.words import fold


class WordPieceEncoder(Encoder):
    format = 1

    def __init__(self, vocabulary: Sequence[str], lexicon: Lexicon) -> None:
        super().__init__(vocabulary, lexicon)
        self._pieces = WordPiece({piece: index for index, piece in enumerate(vocabulary)}, unk_token="[UNK]")
        self.hidden_piece = self._pieces.token_to_id("[MASK]")

    def describe(self, word: str) -> Description:
        kind = kind_of(word)
        if kind >= DIGITS:
            return Description(kind, [self._pieces.token_to_id(word) or self._pieces.token_to_id("000")], 0)
        folded = "http" if kind == LINK else fold(word)
        pieces = [token.id for token in self._pieces.tokenize(folded[:60] or "?")]
        if kind == SYMBOL:
            return Description(kind, pieces[:1], 0)
        return Description(kind, pieces, 0 if kind == LINK else self.lexicon.entry(folded))

"""Hides parts of a network's input in training, since real traffic holds words that no list or corpus has."""

import torch
from torch import Tensor

from maskwire.detect.taggers import unigram
from maskwire.detect.taggers.encoding import DIGITS, KINDS_PER_CASE, LETTERS, LEXICON, PIECE, SHAPE
from maskwire.detect.taggers.lexicon import FREQUENCY

_LISTS = 0.12
_RARE_WORDS = 0.08
_WORDS = 0.05
_WHOLE_WORDS = 0.3
_CAPITALS = 0.1


def drop_pieces(rows: Tensor, hidden_piece: int, rate: float) -> Tensor:
    """For a network that steps by piece."""
    rows = _drop_lists(rows)
    rows[..., PIECE].masked_fill_(_each_step(rows, rate), hidden_piece)
    return rows


def drop_words(rows: Tensor) -> Tensor:
    """For a network that steps by word. Only its shape tells it a word's case, so some texts lose their capitals."""
    rows = _drop_lists(rows)
    kind = rows[..., SHAPE] // 4
    letters = (kind >= LETTERS) & (kind < DIGITS)
    case = (kind - LETTERS) // KINDS_PER_CASE
    rows[..., SHAPE] -= 4 * KINDS_PER_CASE * case * (letters & (case < 3) & _each_text(rows, _CAPITALS))
    rows[..., LEXICON] *= ~(_each_step(rows, _RARE_WORDS) & (rows[..., LEXICON] < 3 * FREQUENCY))
    rows[..., unigram.WHOLE_WORD].masked_fill_(_each_step(rows, _WHOLE_WORDS) & letters, unigram.PADDING)
    hidden = (_each_step(rows, _WORDS) & letters)[..., None]
    rows[..., unigram.LOWER_FIRST : unigram.WHOLE_WORD].masked_fill_(hidden, unigram.HIDDEN)
    rows[..., unigram.WHOLE_WORD :].masked_fill_(hidden, unigram.PADDING)
    return rows


def _drop_lists(rows: Tensor) -> Tensor:
    rows = rows.clone()
    unlisted = _each_text(rows, _LISTS) & (rows[..., LEXICON] < 2 * FREQUENCY)
    rows[..., LEXICON] -= rows[..., LEXICON] % FREQUENCY * unlisted
    return rows


def _each_step(rows: Tensor, rate: float) -> Tensor:
    return torch.rand(rows.shape[:2], device=rows.device) < rate


def _each_text(rows: Tensor, rate: float) -> Tensor:
    return torch.rand(len(rows), 1, device=rows.device) < rate

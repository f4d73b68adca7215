"""Maskwire's networks in torch, for training and for the GPU. `training/native/graphs.py` mirrors them in ONNX.

Each takes padded steps [batch, length, columns] with their lengths, and gives logits [batch, length, COLUMNS].
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwire.detect.taggers import unigram
from maskwire.detect.taggers.encoding import LEXICON, PIECE, SHAPE, SHAPES, WINDOW
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.lexicon import LEXICON_ENTRIES
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS
from maskwire.detect.taggers.unigram import CEILING, DILATIONS

NORM_EPSILON = 1e-12
_FEATURE_WIDTH = 32


class PieceInputs(nn.Module):
    """The vector of one piece. With a `rank`, the table of pieces is stored that narrow, and widened here."""

    def __init__(self, pieces: int, width: int, rank: int = 0) -> None:
        super().__init__()
        self.piece = nn.Embedding(pieces, rank or width)
        self.widen = nn.Linear(rank, width) if rank else nn.Identity()
        self.shape = nn.Embedding(SHAPES, width)
        self.lexicon = nn.Embedding(LEXICON_ENTRIES, width)
        nn.init.zeros_(self.shape.weight)
        nn.init.zeros_(self.lexicon.weight)

    def forward(self, rows: Tensor) -> Tensor:
        piece: Tensor = self.widen(self.piece(rows[..., PIECE]))
        return piece.add(self.shape(rows[..., SHAPE])).add(self.lexicon(rows[..., LEXICON]))


class WordInputs(nn.Module):
    """The vector of one word, from its pieces, its affixes, its shape and its entries in the lexicon."""

    def __init__(self, pieces: int, width: int, rank: int) -> None:
        super().__init__()
        self.piece = nn.Embedding(pieces, rank)
        self.affix = nn.Embedding(unigram.AFFIXES, _FEATURE_WIDTH, unigram.PADDING)
        self.shape = nn.Embedding(SHAPES, _FEATURE_WIDTH)
        self.lexicon = nn.Embedding(LEXICON_ENTRIES, _FEATURE_WIDTH)
        self.stem = nn.Embedding(LEXICON_ENTRIES, _FEATURE_WIDTH)
        self.split = nn.Embedding(unigram.SPLITS, _FEATURE_WIDTH)
        self.join = nn.Linear(3 * rank + 4 * _FEATURE_WIDTH, width)
        nn.init.zeros_(self.affix.weight)

    def forward(self, rows: Tensor) -> Tensor:
        parts = [
            self.piece(rows[..., unigram.LOWER_FIRST]),
            self.piece(rows[..., unigram.LOWER_SECOND]) + self.piece(rows[..., unigram.LOWER_LAST]),
            self.piece(rows[..., unigram.TITLE_FIRST]),
            self.affix(rows[..., unigram.WHOLE_WORD :]).sum(-2),
            self.shape(rows[..., SHAPE]),
            self.lexicon(rows[..., LEXICON]),
            self.stem(rows[..., unigram.STEM]) + self.split(rows[..., unigram.SPLIT]),
        ]
        joined: Tensor = self.join(torch.cat(parts, -1))
        return joined.relu()


class Block(nn.Module):
    """A BERT layer, with query, key and value in one matrix."""

    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = nn.Dropout(0.1)
        self.attend = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mix_norm = nn.LayerNorm(width, eps=NORM_EPSILON)
        self.expand = nn.Linear(width, inner)
        self.shrink = nn.Linear(inner, width)
        self.shrink_norm = nn.LayerNorm(width, eps=NORM_EPSILON)

    def forward(self, hidden: Tensor, visible: Tensor) -> Tensor:
        query, key, value = self.attend(hidden).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.training and hidden.is_cpu:
            # The fused kernel's backward pass is several times slower on short texts.
            affinity = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5
            attended = affinity.masked_fill(~visible, -torch.inf).softmax(-1) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value, visible)
        hidden = self.mix_norm(hidden + self.dropout(self.mix(attended.transpose(1, 2).flatten(2))))
        output: Tensor = self.shrink_norm(hidden + self.dropout(self.shrink(functional.gelu(self.expand(hidden)))))
        return output


class Large(nn.Module):
    """A BERT encoder. `edges` holds the embeddings of the marks that stand before and after a text."""

    def __init__(self, pieces: int, width: int, layers: int, heads: int, inner: int, rank: int = 0) -> None:
        super().__init__()
        self.sizes = {"pieces": pieces, "width": width, "layers": layers, "heads": heads, "inner": inner}
        self.sizes |= {"rank": rank} if rank else {}
        self.by_word = False
        self.inputs = PieceInputs(pieces, width, rank)
        self.edges = nn.Parameter(torch.zeros(2, width))
        self.positions = nn.Parameter(torch.zeros(WINDOW + 2, width))
        self.norm = nn.LayerNorm(width, eps=NORM_EPSILON)
        self.blocks = nn.ModuleList(Block(width, heads, inner) for _ in range(layers))
        self.head = nn.Linear(width, COLUMNS)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        place = torch.arange(rows.shape[1] + 2, device=rows.device)[None, :, None]
        last = lengths[:, None, None] + 1
        hidden = functional.pad(self.inputs(rows), (0, 0, 1, 1))
        hidden = torch.where(place == 0, self.edges[0], torch.where(place == last, self.edges[1], hidden))
        hidden = self.norm(hidden + self.positions[: hidden.shape[1]])
        visible = (place <= last).transpose(1, 2)[:, None]
        for block in self.blocks:
            hidden = block(hidden, visible)
        logits: Tensor = self.head(hidden[:, 1:-1])
        return logits


class Small(nn.Module):
    """Dilated convolutions over words. Every activation lies between 0 and CEILING, so int8 can have fixed scales."""

    def __init__(self, pieces: int, width: int, units: int, rank: int) -> None:
        super().__init__()
        self.sizes = {"pieces": pieces, "width": width, "units": units, "rank": rank}
        self.by_word = True
        self.inputs = WordInputs(pieces, width, rank)
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in DILATIONS[:-1])
        self.mix = nn.Linear(3 * width, units)
        self.head = nn.Linear(units, COLUMNS)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        is_word = (torch.arange(rows.shape[1], device=rows.device) < lengths[:, None])[..., None]
        hidden = _bounded(functional.dropout(self.inputs(rows), 0.15, self.training)) * is_word
        for layer, dilation in zip(self.layers, DILATIONS, strict=False):
            hidden = _bounded(hidden + layer(_with_neighbours(hidden, dilation)).relu()) * is_word
        logits: Tensor = self.head(_bounded(self.mix(_with_neighbours(hidden, DILATIONS[-1]))))
        return logits


def _bounded(hidden: Tensor) -> Tensor:
    return functional.hardtanh(hidden, 0, CEILING)


def _with_neighbours(hidden: Tensor, distance: int) -> Tensor:
    padded = functional.pad(hidden, (0, 0, distance, distance))
    return torch.cat([padded[:, : -2 * distance], hidden, padded[:, 2 * distance :]], -1)


class Recurrent(nn.Module):
    """The small network of format 1: a BiLSTM over pieces.

    Its directions are separate, since reversing each text is much faster than packing.
    """

    def __init__(self, pieces: int, width: int, units: int) -> None:
        super().__init__()
        self.sizes = {"pieces": pieces, "width": width, "units": units}
        self.by_word = False
        self.inputs = PieceInputs(pieces, width)
        self.ahead = nn.LSTM(width, units, batch_first=True)
        self.back = nn.LSTM(width, units, batch_first=True)
        self.mix = nn.Linear(2 * units, units)
        self.head = nn.Linear(units, COLUMNS)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        place = torch.arange(rows.shape[1], device=rows.device)
        mirror = ((lengths[:, None] - 1 - place) % rows.shape[1])[..., None]
        hidden = functional.dropout(self.inputs(rows), 0.15, self.training)
        back = self.back(hidden.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        logits: Tensor = self.head(self.mix(torch.cat([self.ahead(hidden)[0], back], -1)).relu())
        return logits


Network = Large | Small | Recurrent


def to_scores(logits: Tensor) -> Tensor:
    """Turns a network's outputs into the probability of each class, and that of beginning an entity."""
    logits = logits.float()
    return torch.cat([logits[..., :BEGINS].softmax(-1), logits[..., BEGINS:].sigmoid()], -1)


def restore(folder: ModelFolder, stage: str) -> Network:
    """Builds a network with its stored weights. An int8 matrix is `values * scale`, transposed if it is a layer's."""
    sizes, stored = folder.sizes[stage], folder.weights(stage)
    kind: type[Network] = Large if stage == "large" else Small if folder.format > 1 else Recurrent
    network = kind(**sizes)
    weights = {}
    for name in network.state_dict():
        values = stored[name].astype(np.float32)
        if (scale := stored.get(f"{name}.scale")) is not None:
            values = values * scale if scale.ndim == 2 else (values * scale).T
        weights[name] = torch.from_numpy(values)
    network.load_state_dict(weights)
    return network.eval()

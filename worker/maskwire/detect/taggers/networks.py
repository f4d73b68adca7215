"""Maskwire's two networks in torch, for training and for the GPU. `training/native/graphs.py` mirrors them in ONNX.

Both take padded pieces [batch, length, 3] with their lengths, and give logits [batch, length, COLUMNS].
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from maskwire.detect.taggers.encoding import LEXICON, LEXICON_ENTRIES, PIECE, SHAPE, SHAPES, WINDOW
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS

NORM_EPSILON = 1e-12


class Inputs(nn.Module):
    def __init__(self, pieces: int, width: int) -> None:
        super().__init__()
        self.piece = nn.Embedding(pieces, width)
        self.shape = nn.Embedding(SHAPES, width)
        self.lexicon = nn.Embedding(LEXICON_ENTRIES, width)
        nn.init.zeros_(self.shape.weight)
        nn.init.zeros_(self.lexicon.weight)

    def forward(self, rows: Tensor) -> Tensor:
        summed: Tensor = self.piece(rows[..., PIECE]) + self.shape(rows[..., SHAPE]) + self.lexicon(rows[..., LEXICON])
        return summed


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

    def __init__(self, pieces: int, width: int, layers: int, heads: int, inner: int) -> None:
        super().__init__()
        self.sizes = {"pieces": pieces, "width": width, "layers": layers, "heads": heads, "inner": inner}
        self.inputs = Inputs(pieces, width)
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
    """A BiLSTM. Its directions are separate, since reversing each text is much faster than packing."""

    def __init__(self, pieces: int, width: int, units: int) -> None:
        super().__init__()
        self.sizes = {"pieces": pieces, "width": width, "units": units}
        self.inputs = Inputs(pieces, width)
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


Network = Large | Small


def to_scores(logits: Tensor) -> Tensor:
    """Turns a network's outputs into the probability of each class, and that of beginning an entity."""
    logits = logits.float()
    return torch.cat([logits[..., :BEGINS].softmax(-1), logits[..., BEGINS:].sigmoid()], -1)


def restore(stage: str, sizes: Mapping[str, int], stored: Mapping[str, NDArray[Any]]) -> Network:
    """Builds a network with its stored weights. An int8 matrix is `values * scale`, transposed if it is a layer's."""
    network = Large(**sizes) if stage == "large" else Small(**sizes)
    weights = {}
    for name in network.state_dict():
        values = stored[name].astype(np.float32)
        if (scale := stored.get(f"{name}.scale")) is not None:
            values = values * scale if scale.ndim == 2 else (values * scale).T
        weights[name] = torch.from_numpy(values)
    network.load_state_dict(weights)
    return network.eval()

"""What the recipes need and Flair lacks. Saved models name these classes, and depend on their arguments."""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from typing import Any

import flair
import torch
from flair.embeddings import PooledFlairEmbeddings, TokenEmbeddings
from flair.embeddings.base import register_embeddings
from flair.models import SequenceTagger
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence, pad_sequence

from maskwire.detect.taggers.flair_inputs import EmbeddingDropout, Normalizer
from maskwire.detect.taggers.simplify import Simplifier

_CELLS = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}
_DESIGN = "maskwire_design"


class RecurrentLayers(nn.Module):
    """Layers of any kinds. Flair's own are all alike, and are loaded as bidirectional whatever they were."""

    def __init__(self, kinds: Sequence[str], width: int, units: int, dropout: float) -> None:
        super().__init__()
        # Flair reads these three to size the layer that follows.
        self.hidden_size, self.num_layers, self.bidirectional = units, len(kinds), kinds[-1].startswith("bi")
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList()
        for kind in kinds:
            both_ways = kind.startswith("bi")
            self.layers.append(_CELLS[kind.removeprefix("bi")](width, units, batch_first=True, bidirectional=both_ways))
            width = units * (1 + both_ways)

    def forward(self, packed: PackedSequence) -> tuple[PackedSequence, None]:
        """Runs on padded rows, which on a CPU is quicker than on packed ones."""
        rows, lengths = pad_packed_sequence(packed)
        steps, ends = torch.arange(len(rows), device=rows.device)[:, None], lengths.to(rows.device)
        # Turns each row's words around, and leaves its padding after them.
        turned = torch.where(steps < ends, ends - 1 - steps, steps), torch.arange(len(ends), device=rows.device)
        for index, layer in enumerate(self.layers):
            rows = self.dropout(rows) if index else rows
            read = [_one_way(layer, 0, rows)]
            if layer.bidirectional:
                read.append(_one_way(layer, 1, rows[turned])[turned])
            rows = torch.cat(read, -1)
        return pack_padded_sequence(rows, lengths), None


def _one_way(layer: Any, direction: int, rows: Tensor) -> Tensor:
    """Reads from the first step to the last, with the weights of one of a layer's directions."""
    zeros = rows.new_zeros(1, rows.shape[1], layer.hidden_size)
    start = (zeros, zeros) if layer.mode == "LSTM" else zeros
    cell = getattr(torch, layer.mode.lower())
    read: Tensor = cell(rows, start, layer.all_weights[direction], True, 1, 0.0, layer.training, False, False)[0]
    return read


class RecipeTagger(SequenceTagger):  # type: ignore[misc]
    """A `SequenceTagger` that saves its layers and how its words are simplified. `load` reads plain ones too."""

    def __init__(self, design: dict[str, Any], **arguments: Any) -> None:
        embedded = arguments["embeddings"].embedding_length
        width = design.get("projection") or embedded
        if kinds := design["layers"]:
            arguments["rnn"] = RecurrentLayers(kinds, width, arguments["hidden_size"], design["dropout"])
        super().__init__(**arguments | {"use_rnn": bool(kinds)})
        if width != embedded:
            self.embedding2nn = nn.Linear(embedded, width, device=flair.device)
        # Flair joins embeddings in the order of their names.
        widths = [part.embedding_length for part in sorted(self.embeddings.embeddings, key=lambda part: part.name)]
        self.normalizer = Normalizer(widths).to(flair.device) if design.get("norms") else nn.Identity()
        self.embedding_dropout = EmbeddingDropout(widths, design.get("embedding_dropout", 0))
        self._design = design
        self.simplify = Simplifier(design["lowercase"], design["expand_contractions"])

    def forward(self, sentence_tensor: Tensor, lengths: Tensor) -> Any:
        return super().forward(self.embedding_dropout(self.normalizer(sentence_tensor)), lengths)

    def _get_state_dict(self) -> Any:
        return super()._get_state_dict() | {_DESIGN: self._design}

    @classmethod
    def _init_model_with_state_dict(cls, state: dict[str, Any], **arguments: Any) -> Any:
        if _DESIGN not in state:
            return SequenceTagger._init_model_with_state_dict(state, **arguments)
        return super()._init_model_with_state_dict(state, design=state[_DESIGN], **arguments)


@register_embeddings
class CharacterCnn(TokenEmbeddings):  # type: ignore[misc]
    """A convolution over three characters at a time, and each filter's maximum over the word."""

    embedding_length = 30

    def __init__(self, alphabet: str, name: str) -> None:
        super().__init__()
        self.name = name
        self._alphabet = alphabet
        # 0 is padding, and 1 any character outside the alphabet.
        self._indexes = {character: index for index, character in enumerate(alphabet, 2)}
        self.characters = nn.Embedding(len(alphabet) + 2, self.embedding_length, padding_idx=0)
        self.convolution = nn.Conv1d(self.embedding_length, self.embedding_length, 3, padding=1)
        self.to(flair.device)

    def _add_embeddings_internal(self, sentences: list[Any]) -> None:
        tokens = [token for sentence in sentences for token in sentence]
        spelt = [torch.tensor([self._indexes.get(character, 1) for character in token.text]) for token in tokens]
        rows = pad_sequence(spelt, batch_first=True).to(flair.device)
        features = self.convolution(functional.dropout(self.characters(rows), 0.25, self.training).transpose(1, 2))
        for token, vector in zip(tokens, features.masked_fill(rows[:, None] == 0, -torch.inf).amax(2), strict=True):
            token.set_embedding(self.name, vector)

    def to_params(self) -> dict[str, Any]:
        return {"alphabet": self._alphabet, "name": self.name}

    @classmethod
    def from_params(cls, params: dict[str, Any]) -> "CharacterCnn":
        return cls(**params)


@register_embeddings
class FrozenPooledEmbeddings(PooledFlairEmbeddings):  # type: ignore[misc]
    """Pooled embeddings whose memory grows in training only, and is saved with the weights.

    Flair's remember every word that they ever see, so a result would depend on earlier messages.
    """

    word_embeddings: MutableMapping[str, Tensor]
    word_count: MutableMapping[str, int]

    def _add_embeddings_internal(self, sentences: list[Any]) -> None:
        if self.training:
            super()._add_embeddings_internal(sentences)
            for word in {token.text for sentence in sentences for token in sentence}:
                # A new word's entry is a view, which would keep its whole batch in memory.
                self.word_embeddings[word] = self.word_embeddings[word].clone()
            return
        self.context_embeddings.embed(sentences)
        vectors, counts = self.word_embeddings, self.word_count
        try:
            for sentence in sentences:
                self.word_embeddings, self.word_count = ChainMap({}, vectors), ChainMap({}, counts)
                super()._add_embeddings_internal([sentence])
        finally:
            self.word_embeddings, self.word_count = vectors, counts

    def get_extra_state(self) -> dict[str, Any]:
        vectors = [self.word_embeddings[word] for word in self.word_count]
        return {"counts": dict(self.word_count), "vectors": torch.stack(vectors) if vectors else torch.empty(0)}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.word_count = dict(state["counts"])
        self.word_embeddings = dict(zip(self.word_count, state["vectors"].cpu(), strict=True))


def freeze_memory(model: nn.Module) -> None:
    """For a model that was trained elsewhere, with Flair's own pooled embeddings."""
    for module in model.modules():
        if isinstance(module, PooledFlairEmbeddings):
            module.__class__ = FrozenPooledEmbeddings

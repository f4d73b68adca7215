"""Where training starts: a Maskwire model folder, or a BERT encoder from Hugging Face."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.encoding import WINDOW, Encoder
from maskwire.detect.taggers.folder import MANIFEST, ModelFolder
from maskwire.detect.taggers.networks import Large, Network, Small, restore
from maskwire.detect.taggers.protocol import Calibration
from maskwire.detect.taggers.unigram import PADDING, UnigramEncoder
from maskwire.support.resources import SHIPPED_MODEL
from maskwire.training.mixture import Mixture
from maskwire.training.native.lexicon import build_lexicon
from maskwire.training.native.vocabulary import pruned_vocabulary, scripts_of
from maskwire.training.recipe import LargeSchedule, SmallSchedule

_BERT_NAMES = {
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "shrink": "output.dense",
    "shrink_norm": "output.LayerNorm",
}
_PIECE_SPREAD = 0.5


@dataclass
class Model:
    """All that a model folder holds. Without an `identifier`, it is served with the shipped one."""

    encoder: Encoder
    large: Network
    small: Network
    calibration: Calibration
    languages: list[str]
    escalate_threshold: float = math.inf
    identifier: tuple[list[str], dict[str, NDArray[Any]]] | None = None


def starting_model(start_from: str, mixture: Mixture, large: LargeSchedule, small: SmallSchedule) -> Model:
    path = SHIPPED_MODEL if start_from == "default" else Path(start_from)
    if not (path / MANIFEST).exists():
        return _from_bert(start_from, mixture, large, small)
    folder = ModelFolder(path)
    identifier = (folder.identified_languages, folder.tensors("languages")) if folder.identified_languages else None
    networks = restore(folder, "large"), restore(folder, "small")
    return Model(folder.encoder, *networks, folder.calibration, folder.languages, folder.escalate_threshold, identifier)


def _from_bert(name: str, mixture: Mixture, schedule: LargeSchedule, small_schedule: SmallSchedule) -> Model:
    try:
        bert, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError):
        raise SetupError(f"start_from: cannot load {name} as a model folder or from Hugging Face") from None
    config, weights = bert.config, bert.state_dict()
    if config.model_type != "bert":
        raise SetupError(f"start_from: {name} is not a BERT encoder")
    texts, languages = list(mixture.texts()), mixture.languages()
    sample = [example.text for example in (*texts, *mixture.draw("vocabulary", len(texts) // 8))]
    kept, vocabulary = pruned_vocabulary(tokenizer, sample, schedule.pieces)
    layers = min(schedule.layers or config.num_hidden_layers, config.num_hidden_layers)
    rank = min(schedule.rank or config.hidden_size, config.hidden_size, len(kept))
    large = Large(len(kept), config.hidden_size, layers, config.num_attention_heads, config.intermediate_size, rank)
    pieces = weights["embeddings.word_embeddings.weight"]
    copied = _factored(pieces[kept], rank) | _layers(weights, layers)
    copied["edges"] = pieces[[tokenizer.cls_token_id, tokenizer.sep_token_id]]
    large.load_state_dict(large.state_dict() | copied)
    small = Small(len(kept), small_schedule.width, small_schedule.units, rank)
    small.inputs.piece = large.inputs.piece
    encoder = UnigramEncoder(vocabulary, build_lexicon(texts, mixture.lists, languages))
    return Model(encoder, large, small, Calibration(scripts=scripts_of(texts)), languages)


def _factored(pieces: Tensor, rank: int) -> dict[str, Tensor]:
    """The table of pieces as its principal components, and the layer that widens those again."""
    centred = pieces - pieces.mean(0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -rank:].flip(1)
    narrow = centred @ directions
    scale = _PIECE_SPREAD / narrow.std()
    narrow[PADDING] = 0
    return {
        "inputs.piece.weight": narrow * scale,
        "inputs.widen.weight": directions / scale,
        "inputs.widen.bias": pieces.mean(0),
    }


def _layers(weights: dict[str, Tensor], layers: int) -> dict[str, Tensor]:
    first_segment = weights["embeddings.token_type_embeddings.weight"][0]
    copied = {"positions": weights["embeddings.position_embeddings.weight"][: WINDOW + 2] + first_segment}
    for kind in ("weight", "bias"):
        copied[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for layer in range(layers):
            theirs = f"encoder.layer.{layer}"
            attention = [weights[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            copied[f"blocks.{layer}.attend.{kind}"] = torch.cat(attention)
            copied |= {
                f"blocks.{layer}.{ours}.{kind}": weights[f"{theirs}.{n}.{kind}"] for ours, n in _BERT_NAMES.items()
            }
    return copied

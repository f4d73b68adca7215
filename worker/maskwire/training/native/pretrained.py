"""Where training starts: a Maskwire model folder, or a BERT encoder from Hugging Face."""

from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModel, AutoTokenizer

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.encoding import WINDOW, Encoder
from maskwire.detect.taggers.folder import MANIFEST, ModelFolder
from maskwire.detect.taggers.networks import Large, Network, Small, restore
from maskwire.detect.taggers.protocol import Calibration
from maskwire.support.resources import SHIPPED_MODEL
from maskwire.training.mixture import Mixture
from maskwire.training.recipe import SmallSchedule

_BERT_NAMES = {
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "shrink": "output.dense",
    "shrink_norm": "output.LayerNorm",
}


class Model(NamedTuple):
    encoder: Encoder
    large: Network
    small: Network
    calibration: Calibration


def starting_model(start_from: str, mixture: Mixture, small: SmallSchedule) -> Model:
    path = SHIPPED_MODEL if start_from == "default" else Path(start_from)
    if (path / MANIFEST).exists():
        folder = ModelFolder(path)
        networks = (restore(stage, folder.sizes[stage], folder.tensors(stage)) for stage in ("large", "small"))
        return Model(folder.encoder(), next(networks), next(networks), folder.calibration)
    vocabulary, large = _from_bert(start_from)
    return Model(Encoder(vocabulary, mixture.lexicon()), large, _small_beside(large, small), Calibration())


def _from_bert(name: str) -> tuple[list[str], Large]:
    try:
        bert, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError):
        raise SetupError(f"start_from: cannot load {name} as a model folder or from Hugging Face") from None
    config, weights = bert.config, bert.state_dict()
    if config.model_type != "bert" or not tokenizer.do_lower_case:
        raise SetupError(f"start_from: {name} is not an uncased BERT encoder")
    large = Large(
        config.vocab_size,
        config.hidden_size,
        config.num_hidden_layers,
        config.num_attention_heads,
        config.intermediate_size,
    )
    pieces = weights["embeddings.word_embeddings.weight"]
    first_segment = weights["embeddings.token_type_embeddings.weight"][0]
    copied = {
        "inputs.piece.weight": pieces,
        "edges": pieces[[tokenizer.cls_token_id, tokenizer.sep_token_id]],
        "positions": weights["embeddings.position_embeddings.weight"][: WINDOW + 2] + first_segment,
    }
    for kind in ("weight", "bias"):
        copied[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for layer in range(config.num_hidden_layers):
            theirs = f"encoder.layer.{layer}"
            attention = [weights[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            copied[f"blocks.{layer}.attend.{kind}"] = torch.cat(attention)
            copied |= {
                f"blocks.{layer}.{ours}.{kind}": weights[f"{theirs}.{n}.{kind}"] for ours, n in _BERT_NAMES.items()
            }
    large.load_state_dict(large.state_dict() | copied)
    return tokenizer.convert_ids_to_tokens(range(len(tokenizer))), large


def _small_beside(large: Large, schedule: SmallSchedule) -> Small:
    """Its word pieces start as the principal components of the large network's."""
    pieces = large.inputs.piece.weight.detach()
    small = Small(len(pieces), min(schedule.width, pieces.shape[1]), schedule.units)
    centred = pieces - pieces.mean(0)
    reduced = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[: small.sizes["width"]].T
    small.inputs.piece.weight.data = reduced / reduced.std() * 0.5
    return small

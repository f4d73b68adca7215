"""Trains the classifiers in `models/classifiers`: `python -m maskwire.training.classifiers`."""

import argparse
from collections import Counter
from collections.abc import Sequence

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from maskwire.detect.classifier import CLASSIFIERS, hashed
from maskwire.detect.replies import NO_QUESTION
from maskwire.detect.taggers.folder import shipped_model
from maskwire.policy.guesses import PERSONAL_CLASSES
from maskwire.training.classifiers.samples import Sample, field_samples, field_words, question_samples, reply_samples
from maskwire.training.mixture import is_held_out

_UNITS, _BATCH = 128, 256
_HELD_OUT = 0.1


class Network(nn.Module):
    """Mirrors `detect.classifier.Classifier`. Features that only one sample has are left out, but for a whole name."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        super().__init__()
        counts = Counter(name for sample in samples for name in sample.evidence.features)
        kept = sorted(name for name, count in counts.items() if count > 1 or name.startswith("name "))
        self.rows = {name: row for row, name in enumerate(kept)}
        self.classes = sorted({sample.label for sample in samples})
        self.weights = nn.EmbeddingBag(len(kept), len(self.classes), mode="sum")
        self.hidden = nn.Linear(len(samples[0].evidence.meaning()), _UNITS)
        self.head = nn.Linear(_UNITS, len(self.classes))
        self.dropout = nn.Dropout(0.3)
        nn.init.zeros_(self.weights.weight)

    def tensors(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor, Tensor]:
        known = [{n: amount for n, amount in s.evidence.features.items() if n in self.rows} for s in samples]
        rows = pad_sequence([torch.tensor([self.rows[name] for name in own]).long() for own in known], True)
        amounts = pad_sequence([torch.tensor([*own.values()], dtype=torch.float32) for own in known], True)
        return rows, amounts, torch.from_numpy(np.stack([sample.evidence.meaning() for sample in samples]))

    def forward(self, rows: Tensor, amounts: Tensor, meanings: Tensor) -> Tensor:
        hidden = self.dropout(self.hidden(self.dropout(meanings)).relu())
        logits: Tensor = self.weights(rows, per_sample_weights=self.dropout(amounts)) + self.head(hidden)
        return logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true", help="score on a tenth that is held out, and write nothing")
    testing = parser.parse_args().test
    for name, make, epochs in (
        ("fields", field_samples, 20),
        ("questions", question_samples, 15),
        ("replies", reply_samples, 5),
    ):
        samples = list(make())
        unseen = [sample for sample in samples if testing and is_held_out(sample.origin, _HELD_OUT)]
        origins = {sample.origin for sample in unseen}
        network = _fit([sample for sample in samples if sample.origin not in origins], epochs)
        if testing:
            _report(name, network, unseen)
        else:
            _write(name, network)
    if not testing:
        (CLASSIFIERS / "field-words.txt").write_text("\n".join(field_words()) + "\n", "utf-8")


def _fit(samples: Sequence[Sample], epochs: int) -> Network:
    torch.manual_seed(1)
    network = Network(samples)
    inputs, labels = network.tensors(samples), torch.tensor([network.classes.index(s.label) for s in samples])
    layers = [*network.hidden.parameters(), *network.head.parameters()]
    groups = [{"params": [network.weights.weight], "lr": 0.02}, {"params": layers, "lr": 0.005}]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    batches = [batch for _ in range(epochs) for batch in torch.split(torch.randperm(len(samples)), _BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        torch.autograd.backward(functional.cross_entropy(network(*(part[batch] for part in inputs)), labels[batch]))
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return network.eval()


def _report(name: str, network: Network, unseen: Sequence[Sample]) -> None:
    def is_personal(label: str) -> bool:
        return label in PERSONAL_CLASSES if name == "fields" else label not in (NO_QUESTION, "PLAIN")

    chances = network(*network.tensors(unseen)).softmax(1)[:, [*map(is_personal, network.classes)]].sum(1)
    personal = torch.tensor([is_personal(sample.label) for sample in unseen])
    for least in (0.2, 0.35, 0.5, 0.7):
        found, mistaken = ((chances[part] >= least).float().mean() for part in (personal, ~personal))
        print(f"{name}, from a chance of {least}: {found:.1%} of the personal, {mistaken:.1%} of the rest")


def _write(name: str, network: Network) -> None:
    hashes, order = np.unique(hashed(network.rows), return_index=True)
    weights = network.weights.weight.detach().numpy()[order]
    scale = np.abs(weights).max(keepdims=True).ravel() / 127
    tensors = {"hashes": hashes, "weights": np.round(weights / scale).astype(np.int8), "scale": scale}
    for layer_name, layer in (("hidden", network.hidden), ("head", network.head)):
        tensors |= {layer_name: layer.weight.detach().half().numpy(), f"{layer_name}_bias": layer.bias.detach().numpy()}
    metadata = {"classes": " ".join(network.classes), "pieces": shipped_model().checksums["pieces.safetensors"]}
    (CLASSIFIERS / f"{name}.safetensors").write_bytes(safetensors.numpy.save(tensors, metadata))


if __name__ == "__main__":
    main()

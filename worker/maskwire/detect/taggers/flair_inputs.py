"""What a Flair network does to its stacked embeddings before it reads them. `widths` has each one's length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Normalizer(nn.Module):
    """Centres each embedding and scales it to a given norm, so that a wide one does not drown a narrow one."""

    mean: Tensor
    scale: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self._widths = list(widths)
        self.register_buffer("mean", torch.zeros(sum(widths)))
        self.register_buffer("scale", torch.ones(sum(widths)))

    def fit(self, words: Tensor, norms: Sequence[float]) -> None:
        """`words` has a row for each word of a sample. `norms` are the root mean squares that its parts should get."""
        self.mean.copy_(words.mean(0))
        parts = torch.split(words - self.mean, self._widths, 1)
        for scale, part, norm in zip(torch.split(self.scale, self._widths), parts, norms, strict=True):
            # Vectors that know none of the words do not vary.
            scale.fill_(norm / (part.square().sum(1).mean().sqrt().item() or 1))

    def forward(self, embedded: Tensor) -> Tensor:
        return (embedded - self.mean) * self.scale


class EmbeddingDropout(nn.Module):
    """Hides each embedding of a word by chance, so that the network learns to do without any one of them."""

    def __init__(self, widths: Sequence[int], rate: float) -> None:
        super().__init__()
        self._widths, self._rate = list(widths), rate

    def forward(self, embedded: Tensor) -> Tensor:
        if not self.training or not self._rate:
            return embedded
        parts = torch.split(embedded, self._widths, -1)
        return torch.cat([part * (torch.rand_like(part[..., :1]) >= self._rate) for part in parts], -1)

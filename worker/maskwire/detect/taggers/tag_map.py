"""From another model's tags to our classes."""

from collections.abc import Sequence

import numpy as np

from maskwire.core.errors import SetupError
from maskwire.core.labels import CLASSES, our_label, split_tag
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS, Floats


class TagMap:
    def __init__(self, tags: Sequence[str], label_map: dict[str, str]) -> None:
        self._matrix = np.zeros((len(tags), COLUMNS), np.float32)
        unknown = set()
        for index, tag in enumerate(tags):
            position, name = split_tag(tag)
            if (label := our_label(name, label_map)) is None:
                unknown.add(name)
                continue
            self._matrix[index, CLASSES.index(label)] = 1
            self._matrix[index, BEGINS] = label != "O" and position in ("B", "S", "U")
        if unknown:
            raise SetupError(
                f"the model has labels that Maskwire does not know: {', '.join(sorted(unknown))}. "
                'Give each one of our labels, or "O", under [tagger.label_map]'
            )

    def scores(self, probabilities: Floats) -> Floats:
        scores = probabilities @ self._matrix
        scores[..., BEGINS] /= (1 - scores[..., 0]).clip(min=1e-6)
        return scores

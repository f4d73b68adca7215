"""Runs a stage of Maskwire's own model on the CPU, without torch."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.native import Runner
from maskwire.detect.taggers.protocol import Floats, Integers
from maskwire.detect.taggers.unigram import DILATIONS
from maskwire.detect.taggers.windows import TokenBudget, Window, padded_rows

_REMEMBERED_WORDS = 40_000
_WINDOWS_AT_ONCE = 64
# The runtime would otherwise keep a copy of these for each graph.
_TABLES = ("inputs.piece.weight", "inputs.affix.weight")
_OFFSETS = np.outer(DILATIONS, [-1, 0, 1]).astype(np.int32)[:, None, :]


def onnx_runner(folder: ModelFolder, stage: str, threads: int, cached_texts: int) -> Runner:
    if stage == "large":
        return LargeRunner(folder, threads, cached_texts)
    return WordRunner(folder) if folder.format > 1 else RecurrentRunner(folder, threads)


class _Session:
    def __init__(self, graph: bytes, weights: Mapping[str, NDArray[Any]], threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # With inputs of ever new shapes, these two hold on to memory and save no time.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in weights.values()]
        options.add_external_initializers(list(weights), values)
        for name, value in zip(weights, values, strict=True):
            if name in _TABLES:
                options.add_initializer(name, value)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        # Some versions of the runtime use these buffers without copying them.
        self._buffers = weights, values

    def run(self, **inputs: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = self._session.run(None, inputs)[0]
        return output


class LargeRunner:
    """The large network. Its graph scales int8 activations per run, so each window gets a run of its own.

    It remembers the scores of recent windows by their rows. Those hold only the shape of a long number, so a
    sender's template is read once, whatever its codes.
    """

    def __init__(self, folder: ModelFolder, threads: int, cached_texts: int) -> None:
        self._session = _Session(folder.read("large.onnx"), folder.weights("large"), threads)
        self._cached_scores = lru_cache(cached_texts)(self._scores)

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        for start, end, keep_start, keep_end in windows:
            scores = self._cached_scores(rows[start:end].tobytes(), end - start)
            into[keep_start:keep_end] = scores[keep_start - start : keep_end - start]

    def _scores(self, rows: bytes, length: int) -> Floats:
        scores: Floats = self._session.run(rows=np.frombuffer(rows, np.int32).reshape(1, length, -1))[0]
        return scores


class RecurrentRunner:
    """The small network of format 1."""

    def __init__(self, folder: ModelFolder, threads: int) -> None:
        self._budget = TokenBudget(384)
        self._session = _Session(folder.read("small.onnx"), folder.weights("small"), threads)

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        self._budget.score(windows, lambda batch: self._run(*padded_rows(rows, batch)), into)

    def _run(self, rows: Integers, lengths: Integers) -> Floats:
        return self._session.run(rows=rows, lengths=lengths)


class WordRunner:
    """The small network. It remembers the vectors of recent words, and needs no padding.

    It has one thread, since its runs are too short to share out.
    """

    def __init__(self, folder: ModelFolder) -> None:
        weights = folder.weights("small")
        of_words = {name: weights.pop(name) for name in list(weights) if name.startswith("inputs.")}
        self._words = _Session(folder.read("words.onnx"), of_words, 1)
        self._context = _Session(folder.read("small.onnx"), weights, 1)
        # Place 0 stays zeros, and stands for what lies beyond a text's ends.
        self._vectors = np.zeros((_REMEMBERED_WORDS, folder.sizes["small"]["width"]), np.uint8)
        self._places: dict[bytes, int] = {}

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            starts, ends, keep_starts, keep_ends = np.array(windows[first : first + _WINDOWS_AT_ONCE], np.int32).T
            lengths = ends - starts
            window = np.repeat(np.arange(len(lengths)), lengths)
            places = np.arange(len(window), dtype=np.int32)
            wanted = places + (starts - (np.cumsum(lengths, dtype=np.int32) - lengths))[window]
            reached = wanted[:, None] + _OFFSETS
            is_inside = (reached >= starts[window, None]) & (reached < ends[window, None])
            vectors = self._vectors.take([0, *self._places_of(rows[wanted])], axis=0)
            scores = self._context.run(vectors=vectors, neighbours=(places[:, None] + 1 + _OFFSETS) * is_inside)
            is_kept = (wanted >= keep_starts[window]) & (wanted < keep_ends[window])
            into[wanted[is_kept]] = scores[is_kept]

    def _places_of(self, rows: Integers) -> list[int]:
        keys, places = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist(), self._places
        if len(places) + len(keys) >= _REMEMBERED_WORDS:
            places.clear()
        if new := list(set(keys).difference(places)):
            first, unknown = len(places) + 1, np.frombuffer(b"".join(new), np.int32).reshape(1, len(new), -1)
            self._vectors[first : first + len(new)] = self._words.run(rows=unknown)[0]
            places.update(zip(new, range(first, first + len(new)), strict=True))
        return list(map(places.__getitem__, keys))

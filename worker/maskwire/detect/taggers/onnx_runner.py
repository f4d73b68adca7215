"""Runs a stage of Maskwire's own model on the CPU, without torch."""

import onnxruntime

from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.protocol import Floats, Integers
from maskwire.detect.taggers.windows import TokenBudget


class OnnxRunner:
    def __init__(self, folder: ModelFolder, stage: str, threads: int) -> None:
        self._padded = stage == "small"
        # The large graph scales its int8 activations per run, so each window gets a run of its own.
        self.budget = TokenBudget(384 if self._padded else 1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        weights = folder.weights(stage)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in weights.values()]
        options.add_external_initializers(list(weights), values)
        self._session = onnxruntime.InferenceSession(folder.read(f"{stage}.onnx"), options, ["CPUExecutionProvider"])
        # Some versions of the runtime use these buffers without copying them.
        self._buffers = weights, values

    def __call__(self, rows: Integers, lengths: Integers) -> Floats:
        scores: Floats = self._session.run(
            None, {"rows": rows, "lengths": lengths} if self._padded else {"rows": rows}
        )[0]
        return scores

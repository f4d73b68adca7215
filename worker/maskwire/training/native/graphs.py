"""The ONNX graphs of `detect/taggers/networks.py`. They hold no weights: those are handed over at load time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from maskwire.detect.taggers import unigram
from maskwire.detect.taggers.encoding import LEXICON, PIECE, SHAPE
from maskwire.detect.taggers.networks import NORM_EPSILON
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS

Weights = Mapping[str, NDArray[Any]]
_RUNTIME = "com.microsoft"


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[Any] = []

    def op(self, kind: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, list(inputs), [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, kind: type = np.int64) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, kind)))

    def cut(self, source: str, start: int, end: int, axis: int) -> str:
        return self.op("Slice", source, self.constant([start]), self.constant([end]), self.constant([axis]))

    def dequantized(self, name: str) -> str:
        return self.op("Mul", self.op("Cast", name, to=TensorProto.FLOAT), f"{name}.scale")

    def look_up(self, table: str, column: int) -> str:
        name, indexes = f"inputs.{table}.weight", self.op("Gather", "rows", self.constant(column), axis=2)
        values = self.op("Gather", name, indexes)
        if f"{name}.scale" not in self.weights:
            return values
        return self.op(
            "Mul", self.op("Cast", values, to=TensorProto.FLOAT), self.op("Gather", f"{name}.scale", indexes)
        )

    def piece_inputs(self) -> str:
        piece = self.look_up("piece", PIECE)
        if "inputs.widen.weight" in self.weights:
            piece = self.float_layer(piece, "inputs.widen")
        return self.op("Sum", piece, self.look_up("shape", SHAPE), self.look_up("lexicon", LEXICON))

    def word_inputs(self) -> str:
        affixes = (self.look_up("affix", column) for column in range(unigram.WHOLE_WORD, unigram.COLUMNS_PER_WORD))
        parts = [
            self.look_up("piece", unigram.LOWER_FIRST),
            self.op("Sum", self.look_up("piece", unigram.LOWER_SECOND), self.look_up("piece", unigram.LOWER_LAST)),
            self.look_up("piece", unigram.TITLE_FIRST),
            self.op("Sum", *affixes),
            self.look_up("shape", SHAPE),
            self.look_up("lexicon", LEXICON),
            self.op("Sum", self.look_up("stem", unigram.STEM), self.look_up("split", unigram.SPLIT)),
        ]
        return self.op("Relu", self.float_layer(self.op("Concat", *parts, axis=2), "inputs.join"))

    def float_layer(self, hidden: str, name: str) -> str:
        return self.op("Add", self.op("MatMul", hidden, self.dequantized(f"{name}.weight")), f"{name}.bias")

    def int8_layer(self, hidden: str, name: str) -> str:
        """Scales each piece's row by itself first, or the largest row would leave the others few of the 256 levels."""
        weight = f"{name}.weight"
        largest = self.op("ReduceMax", self.op("Abs", hidden), self.constant([2]))
        size = self.op("Add", largest, self.constant(1e-6, np.float32))
        scaled = self.op("Div", hidden, size)
        product = self.op("DynamicQuantizeMatMul", scaled, weight, f"{weight}.scale", domain=_RUNTIME)
        return self.op("Add", self.op("Mul", product, size), f"{name}.bias")

    def norm(self, hidden: str, name: str) -> str:
        return self.op("LayerNormalization", hidden, f"{name}.weight", f"{name}.bias", epsilon=NORM_EPSILON)

    def add_norm(self, hidden: str, skip: str, name: str) -> str:
        # After Add, the runtime would fuse the two into an operator that is several times slower.
        return self.norm(self.op("Sum", hidden, skip), name)

    def fixed_scale(self) -> tuple[str, str]:
        """The scale and the zero of the small network's activations, whose range is that of a byte."""
        return self.constant(unigram.CEILING / 255, np.float32), self.constant(0, np.uint8)

    def convolution(self, hidden: str, layer: int, name: str) -> str:
        """Rounding to a byte also cuts off what is negative or past the ceiling."""
        scale, weight = self.fixed_scale(), f"{name}.weight"
        joined = self.op("Flatten", self.op("Gather", hidden, self.op("Gather", "neighbours", self.constant(layer))))
        bias = self.op("Round", self.op("Div", f"{name}.bias", self.op("Mul", scale[0], f"{weight}.scale")))
        zeros = self.constant(np.zeros(len(self.weights[f"{name}.bias"])), np.int8)
        weights = weight, f"{weight}.scale", zeros, self.op("Cast", bias, to=TensorProto.INT32)
        return self.op("QGemm", joined, *scale, *weights, *scale, domain=_RUNTIME)

    def scores(self, hidden: str) -> str:
        logits = self.op("Add", self.op("MatMul", hidden, self.op("Transpose", "head.weight")), "head.bias")
        classes = self.op("Softmax", self.cut(logits, 0, BEGINS, -1))
        return self.op("Concat", classes, self.op("Sigmoid", self.cut(logits, BEGINS, COLUMNS, -1)), axis=-1)

    def finish(self, result: str, kind: int, *inputs: Any) -> bytes:
        output = helper.make_tensor_value_info(result, kind, None)
        stand_ins = [_external(name, values) for name, values in self.weights.items()]
        graph = helper.make_graph(self.nodes, "maskwire", inputs, [output], stand_ins)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        serialized: bytes = helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()
        return serialized


def large_graph(weights: Weights, sizes: Mapping[str, int]) -> bytes:
    """Takes one text at a time: int8 activations are scaled per run, and must not depend on neighbours."""
    graph = _Graph(weights)
    edges = graph.op("Unsqueeze", "edges", graph.constant([0]))
    hidden = graph.op("Concat", graph.cut(edges, 0, 1, 1), graph.piece_inputs(), graph.cut(edges, 1, 2, 1), axis=1)
    positions = graph.op("Slice", "positions", graph.constant([0]), graph.op("Shape", hidden, start=1, end=2))
    hidden = graph.add_norm(hidden, positions, "norm")
    for layer in range(sizes["layers"]):
        block = f"blocks.{layer}"
        joined, width = graph.int8_layer(hidden, f"{block}.attend"), sizes["width"]
        parts = [graph.cut(joined, part * width, (part + 1) * width, 2) for part in range(3)]
        attended = graph.op("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=sizes["heads"])
        hidden = graph.add_norm(graph.int8_layer(attended, f"{block}.mix"), hidden, f"{block}.mix_norm")
        expanded = graph.op("Gelu", graph.int8_layer(hidden, f"{block}.expand"))
        hidden = graph.add_norm(graph.int8_layer(expanded, f"{block}.shrink"), hidden, f"{block}.shrink_norm")
    return graph.finish(graph.scores(graph.cut(hidden, 1, -1, 1)), TensorProto.FLOAT, _piece_rows())


def small_graphs(weights: Weights) -> tuple[bytes, bytes]:
    """Gives the graph from words' rows to their vectors, and that from the vectors of whole texts to scores.

    The first vector is zeros. `neighbours` has, for each layer and word, the places of the three vectors that it reads.
    """
    words = _Graph({name: values for name, values in weights.items() if name.startswith("inputs.")})
    vectors = words.op("QuantizeLinear", words.word_inputs(), *words.fixed_scale())
    rows = _input("rows", TensorProto.INT32, "batch", "length", unigram.COLUMNS_PER_WORD)
    graph, hidden = _Graph({name: values for name, values in weights.items() if name not in words.weights}), "vectors"
    scale = graph.fixed_scale()
    for layer in range(len(unigram.DILATIONS) - 1):
        added = graph.op("Pad", graph.convolution(hidden, layer, f"layers.{layer}"), graph.constant([1, 0, 0, 0]))
        hidden = graph.op("QLinearAdd", hidden, *scale, added, *scale, *scale, domain=_RUNTIME)
    mixed = graph.op("DequantizeLinear", graph.convolution(hidden, len(unigram.DILATIONS) - 1, "mix"), *scale)
    inputs = (
        _input("vectors", TensorProto.UINT8, "places", "width"),
        _input("neighbours", TensorProto.INT32, "layers", "words", 3),
    )
    return words.finish(vectors, TensorProto.UINT8, rows), graph.finish(graph.scores(mixed), TensorProto.FLOAT, *inputs)


def recurrent_graph(weights: Weights, sizes: Mapping[str, int]) -> bytes:
    """Computes in full precision, so it can take padded batches."""
    graph = _Graph(weights)
    # Torch orders an LSTM's gates input, forget, cell, output; ONNX input, output, forget, cell.
    gates = graph.constant(np.arange(4 * sizes["units"]).reshape(4, -1)[[0, 3, 1, 2]].ravel())

    def both_ways(name: str) -> str:
        stored = [f"{direction}.{name}_l0" for direction in ("ahead", "back")]
        plain = [graph.dequantized(tensor) if f"{tensor}.scale" in weights else tensor for tensor in stored]
        ordered = [graph.op("Unsqueeze", graph.op("Gather", tensor, gates), graph.constant([0])) for tensor in plain]
        return graph.op("Concat", *ordered, axis=0)

    biases = graph.op("Concat", both_ways("bias_ih"), both_ways("bias_hh"), axis=1)
    inputs = graph.op("Transpose", graph.piece_inputs(), perm=[1, 0, 2]), both_ways("weight_ih"), both_ways("weight_hh")
    states = graph.op("LSTM", *inputs, biases, "lengths", direction="bidirectional", hidden_size=sizes["units"])
    hidden = graph.op("Reshape", graph.op("Transpose", states, perm=[2, 0, 1, 3]), graph.constant([0, 0, -1]))
    hidden = graph.op("Relu", graph.float_layer(hidden, "mix"))
    return graph.finish(
        graph.scores(hidden), TensorProto.FLOAT, _piece_rows(), _input("lengths", TensorProto.INT32, "batch")
    )


def _piece_rows() -> Any:
    return _input("rows", TensorProto.INT32, "batch", "length", LEXICON + 1)


def _input(name: str, kind: int, *shape: str | int) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)


def _external(name: str, values: NDArray[Any]) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = TensorProto(name=name, dims=values.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="unused")
    return tensor

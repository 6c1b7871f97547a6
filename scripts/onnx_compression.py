"""Making an ONNX model smaller and faster: float16 storage, and int8 quantization."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from kinelens.inference.onnx_session import disable_telemetry

with disable_telemetry():
    import onnxruntime
    from onnxruntime import quantization

_MIN_HALVED_SIZE = 1024


class _BatchReader(quantization.CalibrationDataReader):
    def __init__(self, batches: Sequence[np.ndarray]) -> None:
        self._feeds = ({"input": batch} for batch in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def halve_weights(model: bytes) -> bytes:
    """Store large float32 weights as float16. ONNX Runtime converts them back when it loads."""
    proto = onnx.load_from_string(model)
    graph = proto.graph
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and np.prod(tensor.dims) >= _MIN_HALVED_SIZE:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.float16"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
    del graph.value_info[:]
    return proto.SerializeToString()


def quantize_model(model: bytes, batches: Sequence[np.ndarray]) -> bytes:
    """`batches` fix the activation ranges, so that no result depends on its batch."""
    with TemporaryDirectory() as directory, disable_telemetry():
        path, options = Path(directory, "model.onnx"), onnxruntime.SessionOptions()
        # This folds constant scales into the convolutions, and does not depend on the CPU.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        proto = onnx.load(path)
        product_names = _replace_pointwise_convolutions(proto.graph)
        quantization.quantize_static(
            proto,
            path,
            _BatchReader(batches),
            nodes_to_quantize=product_names + _list_convolution_nodes(proto.graph),
            per_channel=True,
            reduce_range=True,  # With 8-bit weights, AVX2's 16-bit accumulators saturate.
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"]},
        )
        return halve_weights(path.read_bytes())


def _replace_pointwise_convolutions(graph: onnx.GraphProto) -> list[str]:
    """Rewrite 1×1 convolutions as matrix products, and return their names.

    An int8 product can have a float32 output, which gives ConvNeXt a quarter of the error.
    """
    weights, nodes, names = {tensor.name: tensor for tensor in graph.initializer}, [], []
    for node in graph.node:
        strides = next((item.ints for item in node.attribute if item.name == "strides"), [1])
        is_dense = node.op_type == "Conv" and not _is_grouped(node) and len(node.input) == 3
        if not is_dense or max(*weights[node.input[1]].dims[2:], *strides) > 1:
            nodes.append(node)
            continue
        (source, weight, bias), (target,) = node.input, node.output
        matrix = numpy_helper.to_array(weights[weight])[:, :, 0, 0].T
        weights[weight].CopyFrom(numpy_helper.from_array(matrix, weight))
        rows, product, total = (f"{target}.{step}" for step in ("rows", "product", "total"))
        nodes += [
            helper.make_node("Transpose", [source], [rows], rows, perm=[0, 2, 3, 1]),
            helper.make_node("MatMul", [rows, weight], [product], product),
            helper.make_node("Add", [product, bias], [total], total),
            helper.make_node("Transpose", [total], [target], node.name, perm=[0, 3, 1, 2]),
        ]
        names.append(product)
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    )
    return names


def _list_convolution_nodes(graph: onnx.GraphProto) -> list[str]:
    """List the dense convolutions before a ReLU or a sum, and the int8 operators between them.

    Other convolutions lose accuracy in int8, and gain no speed.
    """
    fusable_inputs = {
        name for node in graph.node if node.op_type in {"Add", "Relu"} for name in node.input
    }
    names, quantized_tensors = [], set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            is_quantized = not _is_grouped(node) and node.output[0] in fusable_inputs
        else:
            has_kernel = node.op_type in {"Add", "Relu", "MaxPool"}
            is_quantized = has_kernel and quantized_tensors.issuperset(node.input)
        if is_quantized:
            names.append(node.name)
            quantized_tensors.update(node.output)
    return names


def _is_grouped(node: onnx.NodeProto) -> bool:
    return any(item.name == "group" and item.i > 1 for item in node.attribute)

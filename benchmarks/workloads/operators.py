"""What a workload's formula may call, in numpy, PyTorch, JAX and ONNX: arrays or graph nodes in and out.

Each library gets its own fused operator where it has one. Values also support +, *, @ and slices.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]


class Operators:
    """The plain definitions, in numpy. Given float64 they are the reference."""

    library: Any = np

    def transpose(self, x: Any, axes: Sequence[int]) -> Any:
        return x.transpose(axes)

    def pad(self, x: Any, low: Sequence[int], high: Sequence[int]) -> Any:
        return self.library.pad(x, list(zip(low, high)))

    def relu(self, x: Any) -> Any:
        return self.library.maximum(x, 0)

    def relu6(self, x: Any) -> Any:
        return self.library.clip(x, 0, 6)

    def gelu(self, x: Any) -> Any:
        return 0.5 * x * (1 + np.vectorize(math.erf)(x * 0.5**0.5))

    def linear(self, x: Any, weights: Any, bias: Any) -> Any:
        return x @ weights + bias

    def softmax(self, x: Any) -> Any:
        powers = self.library.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    def layer_norm(self, x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
        deviation = self.library.sqrt(x.var(-1, keepdims=True) + epsilon)
        return (x - x.mean(-1, keepdims=True)) / deviation * scale + bias

    def attention(self, queries: Any, keys: Any, values: Any, scale: float) -> Any:
        return self.softmax(queries @ self.transpose(keys, (0, 2, 1)) * scale) @ values

    def conv(self, x: Any, weights: Any, stride: int, groups: int, bias: Any = None) -> Any:
        """An unpadded convolution of NCHW by OIHW."""
        result = self._unbiased_conv(x, weights, stride, groups)
        return result if bias is None else result + bias[:, None, None]

    def _unbiased_conv(self, x: Any, weights: Any, stride: int, groups: int) -> Any:
        grouped = x.reshape(len(x), groups, -1, *x.shape[2:])
        windows = sliding_window_view(grouped, weights.shape[2:], (3, 4))[:, :, :, ::stride, ::stride]  # type: ignore[call-overload,unused-ignore]
        filters = weights.reshape(groups, -1, *weights.shape[1:])
        result = np.einsum("ngchwyx,gfcyx->ngfhw", windows, filters, optimize=True)
        return result.reshape(len(x), len(weights), *result.shape[3:])


class JaxOperators(Operators):
    def __init__(self) -> None:
        import jax

        self.jax = jax
        self.library = jax.numpy

    def gelu(self, x: Any) -> Any:
        return self.jax.nn.gelu(x, approximate=False)

    def softmax(self, x: Any) -> Any:
        return self.jax.nn.softmax(x)

    def _unbiased_conv(self, x: Any, weights: Any, stride: int, groups: int) -> Any:
        convolve = self.jax.lax.conv_general_dilated
        return convolve(x, weights, (stride, stride), "VALID", feature_group_count=groups)


class TorchOperators(Operators):
    def __init__(self) -> None:
        import torch

        self.library = torch
        self.functional = torch.nn.functional

    def transpose(self, x: Any, axes: Sequence[int]) -> Any:
        return x.permute(axes)

    def pad(self, x: Any, low: Sequence[int], high: Sequence[int]) -> Any:
        return self.functional.pad(x, [amount for pair in zip(low[::-1], high[::-1]) for amount in pair])

    def relu(self, x: Any) -> Any:
        return self.functional.relu(x, inplace=True)

    def relu6(self, x: Any) -> Any:
        return self.functional.relu6(x, inplace=True)

    def gelu(self, x: Any) -> Any:
        return self.functional.gelu(x)

    def linear(self, x: Any, weights: Any, bias: Any) -> Any:
        return self.library.addmm(bias, x, weights)

    def softmax(self, x: Any) -> Any:
        return x.softmax(-1)

    def layer_norm(self, x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
        return self.functional.layer_norm(x, x.shape[-1:], scale, bias, epsilon)

    def attention(self, queries: Any, keys: Any, values: Any, scale: float) -> Any:
        # The fused kernel is chosen only for operands with a batch dimension.
        attend = self.functional.scaled_dot_product_attention
        return attend(queries[None], keys[None], values[None], scale=scale)[0]

    def conv(self, x: Any, weights: Any, stride: int, groups: int, bias: Any = None) -> Any:
        return self.functional.conv2d(x, weights, bias, stride, groups=groups)


class OnnxValue:
    """A named value of the graph that `OnnxOperators` records."""

    def __init__(self, graph: "OnnxOperators", name: str) -> None:
        self.graph = graph
        self.name = name

    def __add__(self, other: Any) -> "OnnxValue":
        return self.graph.node("Add", self, other)

    def __mul__(self, factor: float) -> "OnnxValue":
        return self.graph.node("Mul", self, np.float32(factor))

    def __matmul__(self, other: Any) -> "OnnxValue":
        return self.graph.node("MatMul", self, other)

    def __getitem__(self, slices: Sequence[slice]) -> "OnnxValue":
        return self.graph.node("Slice", self, [s.start for s in slices], [s.stop for s in slices])


class OnnxOperators(Operators):
    def __init__(self) -> None:
        import onnx

        self.onnx = onnx
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def node(self, op: str, *inputs: Any, **attributes: Any) -> OnnxValue:
        names = [value.name if isinstance(value, OnnxValue) else self._constant(value) for value in inputs]
        result = OnnxValue(self, f"value{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(op, names, [result.name], **attributes))
        return result

    def model(self, shapes: dict[str, Sequence[int]], result: OnnxValue) -> Any:
        """The recorded graph, as a function of the f32 inputs named in `shapes`."""
        helper = self.onnx.helper

        def declare(name: str, shape: Sequence[int] | None) -> Any:
            return helper.make_tensor_value_info(name, self.onnx.TensorProto.FLOAT, shape)

        inputs = [declare(name, shape) for name, shape in shapes.items()]
        graph = helper.make_graph(self.nodes, "main", inputs, [declare(result.name, None)], self.initializers)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.initializers)}"
        self.initializers.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def transpose(self, x: Any, axes: Sequence[int]) -> Any:
        return self.node("Transpose", x, perm=axes)

    def pad(self, x: Any, low: Sequence[int], high: Sequence[int]) -> Any:
        return self.node("Pad", x, [*low, *high])

    def relu(self, x: Any) -> Any:
        return self.node("Relu", x)

    def relu6(self, x: Any) -> Any:
        return self.node("Clip", x, np.float32(0), np.float32(6))

    def gelu(self, x: Any) -> Any:
        return self.node("Gelu", x)

    def softmax(self, x: Any) -> Any:
        return self.node("Softmax", x)

    def layer_norm(self, x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
        return self.node("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def conv(self, x: Any, weights: Any, stride: int, groups: int, bias: Any = None) -> Any:
        operands = [x, weights] if bias is None else [x, weights, bias]
        return self.node("Conv", *operands, strides=[stride, stride], group=groups)

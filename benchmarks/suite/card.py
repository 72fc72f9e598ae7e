"""PyTorch on a CUDA card: the peer of the device back ends, and the quickest way to their reference results."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from benchmarks.measuring.timing import Timer, queued_seconds
from benchmarks.problems import Problem
from benchmarks.workloads.operators import Array, TorchOperators

PEERS = ("torch", "torch-compile")
_COPY_BYTES = 1 << 30


class Card:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True

    @staticmethod
    def find() -> "Card | None":
        if importlib.util.find_spec("torch") is None:
            return None
        import torch

        return Card(torch) if torch.cuda.is_available() else None

    def send(self, arrays: Sequence[Array]) -> list[Any]:
        return [self._torch.from_numpy(array).cuda() for array in arrays]

    def fetch(self, tensors: Sequence[Any]) -> list[Array]:
        return [self._torch.as_tensor(tensor).double().cpu().numpy() for tensor in tensors]

    def timer(self, call: Callable[[], object]) -> Timer:
        return partial(queued_seconds, call, self._torch.cuda.synchronize)

    def copy_bandwidth(self) -> float:
        """The bytes read and written in a second."""
        source = self._torch.rand(_COPY_BYTES // 4, device="cuda")
        timer = self.timer(partial(self._torch.empty_like(source).copy_, source))
        return 2 * _COPY_BYTES / min(timer() for _ in range(3))

    def reference(self, problem: Problem) -> list[Array]:
        """A built-in workload's result, in float64."""
        formula, problem = problem.as_formula()
        return self.fetch([formula(TorchOperators(), *(each.double() for each in self.send(problem.arguments)))])

    def peer(self, name: str, problem: Problem) -> Timer | None:
        """None if this peer has no equivalent of the problem."""
        compiled = name == "torch-compile"
        if problem.request:
            formula, problem = problem.as_formula()
            function, inputs = partial(formula, TorchOperators()), problem.arguments
        elif not compiled and (network := _network(problem)):
            function, inputs = partial(network), problem.inputs
        else:
            return None
        if compiled:
            self._torch.compiler.reset()
            function = self._torch.compile(function, fullgraph=True, dynamic=False)
        call = partial(function, *self.send(inputs))
        call()
        return self.timer(call)


def _network(problem: Problem) -> Any:
    """The network that a model file was exported from, with weights of its own, if a library has it."""
    name = problem.onnx.stem if problem.onnx else ""
    if name in ("resnet18", "mobilenet_v2") and importlib.util.find_spec("torchvision"):
        return importlib.import_module("torchvision.models").get_model(name).eval().cuda()
    if name == "minilm" and importlib.util.find_spec("transformers"):
        library = importlib.import_module("transformers")
        sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
        return library.BertModel(library.BertConfig(**sizes), add_pooling_layer=False).eval().cuda()
    return None

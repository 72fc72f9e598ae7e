"""onnxruntime on a model's ONNX twin, or on the graph of a workload's formula."""

from collections.abc import Sequence
from functools import partial

from benchmarks.implementations.program import Program, Settings
from benchmarks.problems import Problem
from benchmarks.workloads.operators import OnnxOperators, OnnxValue
from tierce_cpu.runtime.cpus import usable_cpus


def settings(problem: Problem) -> Settings:
    import onnx
    import onnxruntime

    if problem.onnx:
        model = onnx.load(problem.onnx)
    else:
        formula, problem = problem.as_formula()
        graph = OnnxOperators()
        shapes: dict[str, Sequence[int]] = {f"arg{i}": a.shape for i, a in enumerate(problem.arguments)}
        model = graph.model(shapes, formula(graph, *(OnnxValue(graph, name) for name in shapes)))
    # An initializer that is also an input may be overridden, so onnxruntime would not fold it.
    for position, value in reversed(problem.constants.items()):
        name = model.graph.input.pop(position).name
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    serialized = model.SerializeToString()

    def build() -> Program:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cpus()
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(serialized, options, providers=["CPUExecutionProvider"])
        binding = session.io_binding()
        for declared, value in zip(session.get_inputs(), problem.inputs, strict=True):
            binding.bind_cpu_input(declared.name, value)
        for declared in session.get_outputs():
            binding.bind_output(declared.name)
        return Program(partial(session.run_with_iobinding, binding), lambda _: binding.copy_outputs_to_cpu())

    return {"all graph optimisations, bound inputs": build}

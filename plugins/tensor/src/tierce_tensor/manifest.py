"""What tierce-tensor provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Lowering, hookimpl

# Name, summary, and module:function under tierce_tensor.transforms.
_PASSES = [
    (
        "one-shot-bufferize",
        "Replace tensors with memrefs, in place where safe",
        "bufferize.one_shot:one_shot_bufferize",
    ),
    (
        "eliminate-empty-tensors",
        "Compute straight into the slice inserted into",
        "empty_tensors:eliminate_empty_tensors",
    ),
    ("empty-tensor-to-alloc-tensor", "Give each empty tensor one buffer", "empty_buffers:empty_tensor_to_alloc_tensor"),
    (
        "ownership-based-buffer-deallocation",
        "Free buffers after their last use",
        "deallocate.ownership:deallocate_buffers",
    ),
    (
        "convert-bufferization-to-memref",
        "Lower clones and conditional frees",
        "deallocate.to_memref:convert_bufferization_to_memref",
    ),
    (
        "bufferization-lower-deallocations",
        "Another name for convert-bufferization-to-memref",
        "deallocate.to_memref:convert_bufferization_to_memref",
    ),
    ("buffer-results-to-out-params", "Pass in the memrefs that a function returned", "results:results_to_out_params"),
    ("drop-equivalent-buffer-results", "Stop returning memrefs that are arguments", "results:drop_equivalent_results"),
    ("buffer-hoisting", "Allocate temporaries outside conditionals", "placement:hoist_from_branches"),
    ("buffer-loop-hoisting", "Allocate temporaries outside sequential loops", "placement:hoist_from_loops"),
    ("promote-buffers-to-stack", "Put small temporaries on the stack", "placement:promote_to_stack"),
    ("fold-tensor-subset-ops", "Merge slices into the ops that use or make them", "subsets:fold_tensor_subset_ops"),
]

# Interface, dialects, and module under tierce_tensor.
_EXTENSIONS = [
    ("checks", "tensor bufferization arith", "transforms.checks"),
    ("sizes", "tensor scf", "dialects.tensor.sizes"),
    ("sizes", "bufferization", "dialects.bufferization.sizes"),
    ("fold", "tensor", "dialects.tensor.folds"),
    ("fold", "bufferization", "dialects.bufferization.folds"),
    ("canonicalize", "tensor", "dialects.tensor.patterns"),
    ("combine", "tensor", "dialects.tensor.combine"),
    ("fold-subset", "tensor", "transforms.subsets"),
    ("bufferizable", "tensor", "transforms.bufferize.rules.creation"),
    ("bufferizable", "tensor", "transforms.bufferize.rules.elements"),
    ("bufferizable", "tensor", "transforms.bufferize.rules.views"),
    ("bufferizable", "arith bufferization", "transforms.bufferize.rules.border"),
    ("bufferizable", "scf cf memref tensor", "transforms.bufferize.rules.control"),
    ("bufferizable", "func", "transforms.bufferize.rules.calls"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [
        Entry("tensor", "Making, slicing and reshaping immutable arrays", "tierce_tensor.dialects.tensor:dialect"),
        Entry("bufferization", "The border of tensors and buffers", "tierce_tensor.dialects.bufferization:dialect"),
    ]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_tensor.transforms.{path}") for name, summary, path in _PASSES]


@hookimpl
def tierce_pipelines() -> list[Entry]:
    path = "tierce_tensor.transforms.deallocate.to_memref:buffer_deallocation_pipeline"
    canonicalize = "tierce.passes.canonicalize:as_pipeline"
    return [
        Entry("buffer-deallocation-pipeline", "Free every buffer that the program does not manage itself", path),
        Entry("buffer-deallocation-simplification", "Simplify the conditions of frees, by canonicalize", canonicalize),
    ]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [
        Extension(interface, dialect, f"tierce_tensor.{module}")
        for interface, dialects, module in _EXTENSIONS
        for dialect in dialects.split()
    ]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    return [
        Lowering(
            "one-shot-bufferize{protect-arguments},buffer-deallocation-pipeline",
            "tensor<tensor> bufferization<tensor> arith.constant<tensor> func<tensor> scf<tensor> cf<tensor> "
            "memref<tensor> vector<tensor> linalg<tensor>",
            "func arith scf cf memref affine vector linalg",
            only="loops llvm",
        ),
        Lowering("convert-bufferization-to-memref", "bufferization", "arith func scf memref", only="loops llvm"),
    ]

"""Lists the linalg dialect, its passes and the modules that implement interfaces."""

from tierce.manifest import Entry, Extension, Lowering, hookimpl

# Name, summary, and module:function under tierce_linalg.transforms.
_PASSES: list[tuple[str, str, str]] = [
    (
        "linalg-fuse-elementwise-ops",
        "Merge elementwise ops into their users",
        "graph.elementwise_fusion:fuse_elementwise",
    ),
    ("linalg-raise-extracts", "Read through indexing maps what bodies extract", "graph.extracts:raise_extracts"),
    ("linalg-fold-unit-extent-dims", "Drop loops and dimensions of size 1", "graph.unit_dims:fold_unit_dims"),
    ("linalg-choose-layouts", "Put channels last between convolutions", "graph.layouts:choose_layouts"),
    ("linalg-lift-to-tensors", "Put generics whose memrefs lie apart on tensors", "graph.lifting:lift_to_tensors"),
    (
        "linalg-distribute-over-pieces",
        "Split ops that read pads and concats",
        "graph.distribution:distribute_over_pieces",
    ),
    ("linalg-assemble-in-place", "Compute into padded and joined tensors", "graph.assembly:assemble_in_place"),
    ("linalg-specialize-constants", "Give bound arguments static shapes", "graph.weights:specialize_constants"),
    ("linalg-hoist-constants", "Do the work on weights once, ahead of calls", "graph.weights:hoist_constants"),
    ("linalg-generalize-named-ops", "Rewrite named ops as linalg.generic", "generalize:generalize_named_ops"),
    ("linalg-specialize-generic-ops", "Rewrite generics as named ops", "specialize:specialize_generic_ops"),
    ("linalg-decompose", "Spell softmax, packs, pads and the like in simpler ops", "decompose.passes:decompose"),
    (
        "convert-tensor-to-linalg",
        "Spell tensor.pad as a fill and an insertion",
        "decompose.passes:convert_tensor_to_linalg",
    ),
    ("linalg-greedy-fusion", "Compute inside loops the tiles that they slice", "fusion.passes:greedy_fusion"),
    ("test-linalg-greedy-fusion", "Another name for linalg-greedy-fusion", "fusion.passes:greedy_fusion"),
    ("linalg-tile-and-fuse", "Tile ops and fuse their producers into the loops", "fusion.passes:tile_and_fuse"),
    (
        "convert-elementwise-to-linalg",
        "Rewrite arithmetic on tensors as generics",
        "from_elementwise:convert_elementwise",
    ),
    ("convert-linalg-to-loops", "Lower structured ops on buffers to scf.for", "to_loops:to_loops"),
    ("convert-linalg-to-parallel-loops", "Lower structured ops to scf.parallel", "to_loops:to_parallel_loops"),
    ("convert-linalg-to-affine-loops", "Lower structured ops to affine.for", "to_loops:to_affine_loops"),
]

# Interface, dialect, and module under tierce_linalg.
_EXTENSIONS = [
    ("checks", "linalg", "transforms.checks"),
    ("bounds", "linalg", "transforms.checks"),
    ("effects", "linalg", "dialects.linalg.effects"),
    ("speculate", "linalg", "dialects.linalg.effects"),
    ("destination", "linalg", "dialects.linalg.destinations"),
    ("sizes", "linalg", "dialects.linalg.destinations"),
    ("fold", "linalg", "dialects.linalg.patterns.redundancy"),
    ("canonicalize", "linalg", "dialects.linalg.patterns"),
    ("canonicalize", "tensor", "dialects.linalg.patterns.fills"),
    ("tiling", "linalg", "transforms.tiling.structured"),
    ("tiling", "linalg", "transforms.tiling.composite"),
    ("tiling", "tensor", "transforms.tiling.padding"),
    ("bufferizable", "linalg", "transforms.bufferize"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("linalg", "Structured ops on tensors and buffers", "tierce_linalg.dialects.linalg:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_linalg.transforms.{path}") for name, summary, path in _PASSES]


@hookimpl
def tierce_pipelines() -> list[Entry]:
    summary = "Check a program, and make its ops fused generics in good layouts"
    return [Entry("linalg-prepare-graph", summary, "tierce_linalg.transforms.graph.pipeline:prepare_graph")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [Extension(interface, dialect, f"tierce_linalg.{module}") for interface, dialect, module in _EXTENSIONS]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    composite = "linalg.softmax linalg.pack linalg.unpack tensor.pad tensor.concat tensor.generate tensor.splat"
    composite += " linalg.winograd_filter_transform linalg.winograd_input_transform linalg.winograd_output_transform"
    on_tensors = " ".join(f"{name}<tensor>" for name in composite.split())
    generics = "linalg<tensor> tensor<tensor>"
    rows = [
        ("convert-elementwise-to-linalg", "arith<tensor> math<tensor>", generics),
        ("linalg-decompose", f"linalg.softmax linalg.pack linalg.unpack {on_tensors}", generics),
        ("lower-affine", "affine<tensor>", "scf<tensor>"),
        ("convert-linalg-to-loops", "linalg", "arith math scf memref affine"),
    ]
    return [Lowering(*row, only="loops llvm") for row in rows]

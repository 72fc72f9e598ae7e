"""What tierce-vector provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Lowering, hookimpl


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("vector", "N-D vectors: transfers, contractions and masks", "tierce_vector.dialects.vector:dialect")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [
        Extension("fold", "vector", "tierce_vector.dialects.vector.folds"),
        Extension("canonicalize", "vector", "tierce_vector.dialects.vector.patterns"),
        Extension("destination", "vector", "tierce_vector.dialects.vector.destinations"),
        Extension("checks", "vector", "tierce_vector.transforms.checks"),
        Extension("checks", "arith", "tierce_vector.transforms.checks"),
        Extension("plain-access", "affine", "tierce_vector.transforms.addressing"),
        Extension("addressed", "vector", "tierce_vector.transforms.addressing"),
        Extension("bufferizable", "vector", "tierce_vector.transforms.bufferize"),
        Extension("fold-subset", "vector", "tierce_vector.transforms.subsets"),
    ]


@hookimpl
def tierce_passes() -> list[Entry]:
    passes = [
        ("lower-vector", "Lower vector ops to ones on 1-D vectors", "lower_vector"),
        ("convert-vector-to-scf", "Lower transfers and prints of vectors", "convert_vector_to_scf"),
        ("lower-vector-mask", "Move the masks of vector.mask into the ops inside", "lower_masks"),
        ("lower-vector-multi-reduction", "Lower vector.multi_reduction to ops on rows", "lower_multi_reductions"),
        ("test-vector-scan-lowering", "Lower vector.scan to ops on slices", "lower_scans"),
    ]
    return [Entry(name, summary, f"tierce_vector.transforms.lower:{function}") for name, summary, function in passes]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    return [Lowering("lower-vector,lower-affine", "vector", "arith scf memref vector", only="llvm")]

"""What tierce-std provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Level, Lowering, hookimpl

_DIALECTS = {
    "affine": "Loops, conditions and accesses with affine indices",
    "arith": "Constants, arithmetic, comparisons and casts",
    "cf": "Branches and assertions",
    "func": "Functions and calls",
    "index": "Arithmetic on indices",
    "math": "The functions of a math library",
    "memref": "Buffers, views of them, loads and stores",
    "scf": "Structured loops and conditionals",
    "ub": "Poison values and unreachable code",
}

# A pass's name, its summary, and its path under `tierce_std.transforms`.
_PASSES = [
    ("affine-expand-index-ops", "Turn (de)linearize_index into arith ops", "affine.lowering:expand_index_ops"),
    ("affine-expand-index-ops-as-affine", "Turn (de)linearize_index into affine.apply",
     "affine.lowering:expand_index_ops_as_affine"),
    ("affine-loop-coalescing", "Make one affine loop of a perfect nest", "affine.coalescing:coalesce_loops"),
    ("affine-loop-fusion", "Merge affine loops that share a range and a buffer", "affine.fusion:fuse_loops"),
    ("affine-loop-invariant-code-motion", "Hoist invariant ops and loads", "affine.invariants:hoist_invariants"),
    ("affine-loop-normalize", "Make affine loops count from 0 by 1", "affine.normalization:normalize_loops"),
    ("affine-loop-tile", "Tile perfect nests of affine loops", "affine.tiling:tile_loops"),
    ("affine-loop-unroll", "Unroll affine loops", "affine.unrolling:unroll_loops"),
    ("affine-loop-unroll-jam", "Unroll outer affine loops into the inner ones",
     "affine.unrolling:unroll_and_jam_loops"),
    ("affine-parallelize", "Turn independent affine.for into affine.parallel", "affine.parallelization:parallelize"),
    ("affine-scalrep", "Forward affine stores to loads", "affine.scalar_replacement:replace_scalars"),
    ("arith-expand", "Expand the divisions and float conversions that LLVM lacks", "arith.expansion:expand_arith"),
    ("convert-scf-to-cf", "Lower structured loops and conditionals to branches", "scf.to_cf:convert_scf_to_cf"),
    ("duplicate-function-elimination", "Keep one of each equal func.func",
     "func.duplicates:eliminate_duplicate_functions"),
    ("expand-realloc", "Turn memref.realloc into an allocation and a copy", "memref.realloc:expand_realloc"),
    ("expand-strided-metadata", "Turn views into reinterpret_cast and arithmetic",
     "memref.expansion:expand_strided_metadata"),
    ("fold-memref-alias-ops", "Make accesses address the memref under their views",
     "memref.aliases:fold_memref_alias_ops"),
    ("generate-runtime-verification", "Check at run time what cannot be proven safe",
     "checks:generate_runtime_verification"),
    ("lower-affine", "Lower affine ops to arith, scf and memref", "affine.lowering:lower_affine"),
    ("math-polynomial-approximation", "Expand math functions into vector arithmetic, within 4 ULP",
     "approximation.expansion:approximate_math"),
    ("math-uplift-to-fma", "Fuse arith products and sums into math.fma", "arith.fma:uplift_to_fma"),
    ("mem2reg", "Turn memref and llvm stack slots into values", "memref.promotion:promote_slots"),
    ("memref-expand", "Turn memref.reshape into reinterpret_cast", "memref.expansion:memref_expand"),
    ("memref-expand-dma", "Turn memref and affine DMA transfers into loops", "memref.dma:expand_dma"),
    ("normalize-memrefs", "Move memref layout maps into affine accesses", "memref.normalization:normalize_memrefs"),
    ("sccp", "Propagate constants through branches, loops and calls", "sccp:propagate_constants"),
    ("scf-for-loop-peeling", "Split the partial last step off loops", "scf.loops:peel_loops"),
    ("scf-for-to-while", "Turn scf.for into scf.while", "scf.to_while:convert_for_to_while"),
    ("scf-forall-to-for", "Turn scf.forall into nested scf.for",
     "scf.sequentialize:convert_forall_to_for"),
    ("scf-forall-to-parallel", "Turn scf.forall into scf.parallel",
     "scf.sequentialize:convert_forall_to_parallel"),
    ("scf-parallel-for-to-nested-fors", "Turn scf.parallel into nested scf.for",
     "scf.sequentialize:convert_parallel_to_for"),
    ("scf-parallel-loop-tiling", "Tile the innermost scf.parallel loops", "scf.tiling:tile_parallel_loops"),
]  # fmt: skip

_PARTS_OF_CANONICALIZE = (
    "affine-simplify-min-max",
    "affine-simplify-structures",
    "resolve-ranked-shaped-type-result-dims",
    "resolve-shaped-type-result-dims",
    "scf-for-loop-canonicalization",
)

# An interface, the dialect that it is implemented for, and the module under `tierce_std`.
_EXTENSIONS: list[tuple[str, str, str]] = [
    ("fold", "affine", "dialects.affine.patterns"),
    ("canonicalize", "affine", "dialects.affine.patterns"),
    ("inlinable", "affine", "dialects.affine.patterns"),
    ("fold", "memref", "dialects.memref.patterns"),
    ("canonicalize", "memref", "dialects.memref.patterns"),
    ("inlinable", "memref", "dialects.memref.patterns"),
    ("bounds", "affine", "dialects.indexing.rules"),
    ("bounds", "arith", "dialects.indexing.rules"),
    ("bounds", "index", "dialects.indexing.rules"),
    ("bounds", "scf", "dialects.indexing.rules"),
    ("fold", "arith", "dialects.arith.integer_folds"),
    ("fold", "arith", "dialects.arith.float_folds"),
    ("fold", "arith", "dialects.arith.cast_folds"),
    ("fold", "index", "dialects.index.folds"),
    ("fold", "math", "dialects.math.folds"),
    ("canonicalize", "arith", "dialects.arith.patterns"),
    ("canonicalize", "index", "dialects.index.folds"),
    ("canonicalize", "cf", "dialects.cf.patterns"),
    ("canonicalize", "scf", "dialects.scf.branch_patterns"),
    ("canonicalize", "scf", "dialects.scf.loop_patterns"),
    ("canonicalize", "scf", "dialects.scf.parallel_patterns"),
    ("checks", "affine", "transforms.checks.affine"),
    ("checks", "memref", "transforms.checks.memref"),
    ("checks", "scf", "transforms.checks.scf"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry(name, summary, f"tierce_std.dialects.{name}:dialect") for name, summary in _DIALECTS.items()]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_std.transforms.{path}") for name, summary, path in _PASSES]


@hookimpl
def tierce_pipelines() -> list[Entry]:
    summary = "Upstream's name for a part of what canonicalize does here"
    return [Entry(name, summary, "tierce.passes.canonicalize:as_pipeline") for name in _PARTS_OF_CANONICALIZE]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [Extension(interface, dialect, f"tierce_std.{module}") for interface, dialect, module in _EXTENSIONS]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    return [
        Lowering("lower-affine", "affine", "arith scf memref vector", only="loops llvm"),
        Lowering("convert-scf-to-cf", "scf", "arith cf", only="llvm"),
    ]


@hookimpl
def tierce_levels() -> list[Level]:
    return [Level("loops", "builtin func arith math index ub cf scf memref vector")]

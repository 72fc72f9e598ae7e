"""The core's own dialect, passes and commands, listed as a plugin would list them."""

from tierce.manifest import Entry, hookimpl


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("builtin", "Modules, casts, and the common types and attributes", "tierce.builtin:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    passes = [
        ("canonicalize", "Fold ops, apply their canonical patterns and drop dead code", "canonicalize:canonicalize"),
        ("cse", "Merge ops that compute the same thing", "cse:eliminate_common_subexpressions"),
        ("inline", "Replace calls with the bodies of the functions called", "inline:inline"),
        ("symbol-dce", "Drop private symbols that nothing refers to", "symbols:drop_dead_symbols"),
        ("loop-invariant-code-motion", "Move what a loop does not change out of it", "licm:hoist_invariants"),
        ("reconcile-unrealized-casts", "Drop conversion casts that cancel out", "reconcile:reconcile_casts"),
        ("strip-debuginfo", "Make every location unknown", "debuginfo:strip_debuginfo"),
        ("symbol-privatize", "Make symbols private", "symbols:privatize_symbols"),
        ("print-op-stats", "Count the ops of each kind", "statistics:print_op_stats"),
    ]
    return [Entry(name, summary, f"tierce.passes.{path}") for name, summary, path in passes]


@hookimpl
def tierce_commands() -> list[Entry]:
    commands = [
        ("opt", "Read MLIR, run passes on it, and print it", "opt"),
        ("run", "Compile a program and run it", "run"),
        ("translate", "Lower a program as far as needed and write target code", "translate"),
        ("passes", "List the passes and pipelines, or describe one", "listings"),
        ("dialects", "List the dialects, or describe one", "listings"),
        ("backends", "List the back ends and their devices", "listings"),
        ("plugins", "List the plugins, and what is wrong with any", "listings"),
        ("reference", "Write a Markdown page for each dialect and pass", "reference"),
        ("new", "Write a new plugin to start from", "new"),
        ("completion", "Print a script for shell completion", "completion"),
    ]
    return [Entry(name, summary, f"tierce.cli.commands.{module}:{name}") for name, summary, module in commands]

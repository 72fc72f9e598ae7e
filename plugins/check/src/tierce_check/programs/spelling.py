"""Names and types in; the MLIR text of the constructs that several generators write out."""

from collections.abc import Collection, Iterable, Sequence

Typed = tuple[str, str]
"""A value's name, and its type."""


def spell_shape(shape: Iterable[int | str]) -> str:
    return "".join(f"{size}x" for size in shape)


def spell_values(values: Sequence[Typed]) -> str:
    """As in `%a, %b : i32, f32`."""
    return f"{', '.join(name for name, _ in values)} : {', '.join(type for _, type in values)}"


def _spell_arguments(arguments: Iterable[Typed]) -> str:
    return ", ".join(f"{name}: {type}" for name, type in arguments)


def spell_function(name: str, arguments: Iterable[Typed], body: Iterable[str], results: Sequence[Typed]) -> str:
    head = f"func.func @{name}({_spell_arguments(arguments)}) -> ({', '.join(type for _, type in results)}) {{"
    return "\n".join([head, *body, f"return {spell_values(results)}" if results else "return", "}"])


def spell_generic(
    maps: Sequence[Sequence[str]],
    inputs: Sequence[Typed],
    inits: Sequence[Typed],
    arguments: Sequence[Typed],
    body: Iterable[str],
    yielded: Sequence[Typed],
    reductions: Collection[str] = (),
) -> str:
    """A `linalg.generic`. A map is a list of expressions of loops, which are letters and nest alphabetically."""
    loops = sorted({letter for map in maps for index in map for letter in index if letter.isalpha()})
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(map)})>" for map in maps)
    kinds = ", ".join('"reduction"' if loop in reductions else '"parallel"' for loop in loops)
    operands = (f"ins({spell_values(inputs)}) " if inputs else "") + f"outs({spell_values(inits)})"
    tensors = ", ".join(type for _, type in inits if type.startswith("tensor"))
    lines = [
        f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} {operands} {{",
        f"^bb0({_spell_arguments(arguments)}):",
        *body,
        f"linalg.yield {spell_values(yielded)}",
        f"}} -> ({tensors})" if tensors else "}",
    ]
    return "\n".join(lines)

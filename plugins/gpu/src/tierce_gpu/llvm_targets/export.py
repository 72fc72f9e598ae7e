"""The steps from lowered device code to LLVM IR that do not depend on the vendor."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from tierce import ir
from tierce.ir.symbols import symbols_of
from tierce_llvm.dialects import llvm
from tierce_llvm.export import export

_LIBRARY_MATH = re.compile(r"llvm\.intr\.((exp|log)(2|10)?|a?(sin|cos|tan)h?|atan2|pow)")
_NO_LIBRARY = "tierce links no device library"


def refuse_library_calls(module: ir.Operation, is_native: Callable[[ir.Operation], bool] = lambda op: False) -> None:
    """Refuse uses of undefined functions, and the math intrinsics that would become such, unless they are native."""
    undefined = {
        name
        for name, symbol in symbols_of(module).items()
        if isinstance(symbol, llvm.Func) and symbol.is_declaration and not name.startswith("llvm.")
    }
    for op in module.walk():
        if isinstance(op, llvm.Call | llvm.AddressOf):
            if (name := op.callee if isinstance(op, llvm.Call) else op.global_name) in undefined:
                raise op.error(f"uses '{name}', which device code does not define; {_NO_LIBRARY}")
        elif _LIBRARY_MATH.fullmatch(op.name) and not is_native(op):
            raise op.error(f"has no instruction for {op.result.type} on this GPU; {_NO_LIBRARY}")


def mark_kernel(function: llvm.Func, calling_convention: str, attributes: Mapping[str, str]) -> None:
    """Make a function an entry point, with some of LLVM's own string attributes."""
    pairs = (ir.ArrayAttr((ir.StringAttr(key), ir.StringAttr(value))) for key, value in attributes.items())
    earlier = getattr(function.attributes.get("passthrough"), "values", ())
    function.attributes["passthrough"] = ir.ArrayAttr((*earlier, *pairs))
    function.calling_convention, function.linkage = calling_convention, "external"


def export_for(module: ir.Operation, triple: str) -> str:
    """The data layout is left for the chip's code generator to state."""
    module.attributes.pop("llvm.data_layout", None)
    return export(module, triple=triple)


def spell_range(bounds: llvm.ConstantRange | None, type: ir.Type) -> str:
    """The attribute of a call whose result has these bounds, with a space after it; nothing if they say nothing."""
    if bounds is None or bounds.type is not type or bounds.lower == bounds.upper:
        return ""
    return f"range({type} {bounds.lower}, {bounds.upper}) "

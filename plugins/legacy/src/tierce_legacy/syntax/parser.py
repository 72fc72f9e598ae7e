"""A parser that also knows old spellings. It gives ops that may still be old inside, for the `Upgrader`.

It reads the user's own tokens, so every location points into the original text.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable
from contextlib import suppress

from tierce import ir
from tierce.builtin import unregistered
from tierce.diagnostics import Error
from tierce.ir import Attribute, Operation, Type
from tierce.text.parser import Parser
from tierce.text.tokens import is_identifier, is_number
from tierce_legacy.encodings import UNTYPED_EXTREMA
from tierce_legacy.evidence import Change, Evidence, NoUpgrade
from tierce_legacy.names import NAMES, WITHOUT_UPGRADE
from tierce_legacy.syntax.layouts import with_strided_layout
from tierce_legacy.syntax.spirv import old_spirv_attribute
from tierce_vector.dialects.vector.kinds import CombiningKind

Form = Callable[["OldParser", type[Operation]], Operation | None]
"""Reads an old custom form after the op's name; or reads nothing and gives None, if the form is today's."""

FORMS: dict[str, Form] = {}

_BARE_MAP = Change("an affine map or set without its keyword", 2020_02)
_STRIDES = Change("a layout written 'offset: ..., strides: [...]'", 2022_09, unmistakable=True)
_AFFINE_LAYOUT = Change("strides written as an affine map", 2022_10, doubtful=True)
_TYPE_ALIAS = Change("'type' in the definition of an alias", 2022_06)
_VISIBILITY = Change("'sym_visibility' among a function's attributes", 2021_01)
_EXTREMUM = Change("the kind 'max', 'min', 'maxf' or 'minf'", 2024_01)
_QUOTED_CASE = Change("an attribute of the gpu dialect written as a string", 2022_07, unmistakable=True)
_LLVM_SCALAR = Change("a scalar type of the llvm dialect", 2021_02, unmistakable=True)
_LLVM_STRING = Change("a type of the llvm dialect written as a string", 2020_09, unmistakable=True)
_TYPED_POINTER = Change("a pointer type with an element type", 2023_12)

_USUAL_TYPE = re.compile(r"index|none|complex|tuple|b?f\d+\w*|[su]?i(1|8|16|32|64|128)|\w+\s*<.*", re.DOTALL)
_LLVM_SCALARS: dict[str, Type] = {
    **{f"!llvm.i{width}": ir.IntegerType(width) for width in (1, 8, 16, 32, 64, 128)},
    "!llvm.half": ir.f16,
    "!llvm.bfloat": ir.bf16,
    "!llvm.float": ir.f32,
    "!llvm.double": ir.f64,
}


def form(names: str) -> Callable[[Form], Form]:
    """Register the reader of an old form, under the ops' old names or else today's."""

    def register(read: Form) -> Form:
        FORMS.update(dict.fromkeys(names.split(), read))
        return read

    return register


def _with_form(cls: type[Operation], read: Form) -> type[Operation]:
    """A stand-in with the traits of `cls`, which the parser needs for regions, and `read` tried first."""

    def parse(parser: OldParser) -> Operation:
        return read(parser, cls) or cls.parse(parser)

    return type(cls.__name__, (cls,), {"parse": staticmethod(parse)})


def qualified(name: str) -> str:
    """An op's name with the prefix that those of the standard dialect could leave out."""
    return name if "." in name else f"std.{name}"


class OldParser(Parser):
    """Each old spelling that it reads is noted in `evidence`."""

    def __init__(self, text: str, name: str, first_line: int, allow_unregistered: bool) -> None:
        super().__init__(text, name, first_line, allow_unregistered)
        self.evidence = Evidence(self.tokens)
        self._stand_ins: dict[str, builtins.type[Operation]] = {}
        self.unfinished: int | None = None
        """Where the name of the innermost op that is being read stands."""

    def note(self, change: Change) -> None:
        """Record an old spelling in the op, or else the alias, that is being read."""
        self.evidence.note(change, self.location(self.unfinished))

    def refuse(self, change: Change, advice: str) -> NoUpgrade:
        self.note(change)
        return NoUpgrade(f"{change.spelling} is old MLIR that has no upgrade; {advice}", self.location())

    def peek(self, distance: int = 1) -> str:
        return self.tokens[min(self.position + distance, len(self.tokens) - 1)]

    def after_group(self, position: int) -> int:
        """The position after the brackets that open at `position`."""
        depth = 0
        while token := self.tokens[position]:
            depth += (token in "([{") - (token in ")]}")
            position += 1
            if depth <= 0:
                break
        return position

    def colon_type(self) -> Type:
        self.expect(":")
        return self.type()

    # Operations.

    def operation(self) -> Operation:
        outer = self.unfinished
        op = super().operation()
        self.unfinished = outer
        return op

    def custom_class(self) -> builtins.type[Operation] | None:
        self.unfinished, token = self.position, self.token
        name = qualified(token)
        if token == "constant" and self.peek().startswith("@"):
            if "func.func" not in self.evidence.arrivals:
                self.note(Change("the op 'constant'", 2022_05))
            return self.op_class("func.constant")
        if token in ("call", "call_indirect", "return", "module", "unrealized_conversion_cast"):
            with suppress(Error):  # some regions still let these go without a prefix
                return super().custom_class()
        has_changed = name in NAMES or name in FORMS or name in WITHOUT_UPGRADE or name.startswith("spv.")
        if not (is_identifier(token) and has_changed):
            return super().custom_class()
        cls = self.op_class(token)
        if read := FORMS.get(name) or FORMS.get(cls.name):
            if name not in self._stand_ins:
                self._stand_ins[name] = _with_form(cls, read)
            return self._stand_ins[name]
        if name in NAMES and NAMES[name].today is None:
            raise Error(f"'{token}' had no custom form; write it in the generic one")
        return cls

    def op_class(self, name: str) -> builtins.type[Operation]:
        key = qualified(name)
        if key in WITHOUT_UPGRADE:
            gone, advice = WITHOUT_UPGRADE[key]
            error = self.refuse(Change(f"the op '{name}'", gone, unmistakable=True), advice)
            error.location = self.location(self.unfinished)
            raise error
        if name.startswith("spv."):
            raise self.refuse(Change(f"the op '{name}'", 2022_10, unmistakable=True), "its dialect is now spirv")
        if key not in NAMES:
            return super().op_class(name)
        gone, today = NAMES[key]
        self.note(Change(f"the op '{name}'", gone, unmistakable="." in name))
        return super().op_class(today) if today else unregistered(key)

    def properties(self, cls: builtins.type[Operation], written: Attribute) -> dict[str, Attribute]:
        # Those that today's op lacks are what the upgrade needs.
        return dict(written.entries) if isinstance(written, ir.DictionaryAttr) else super().properties(cls, written)

    def keyword_attribute_dict(self, into: dict[str, Attribute] | None = None) -> dict[str, Attribute]:
        is_bare_function = into is not None and "function_type" in into and "sym_visibility" not in into
        attributes = super().keyword_attribute_dict(into)
        if not (is_bare_function and "sym_visibility" in attributes):
            return attributes
        self.note(_VISIBILITY)  # it stays in `into`; the caller refuses only what it is handed back
        return {key: value for key, value in attributes.items() if key != "sym_visibility"}

    # Types and attributes.

    def type(self) -> Type:
        if self.token == "type" and self.tokens[self.position - 1] == "=":
            self.note(_TYPE_ALIAS)
            self.advance()
        if self.token in _LLVM_SCALARS:
            self.note(_LLVM_SCALAR)
            return _LLVM_SCALARS[self.advance()]
        if self.token == "!llvm" and self.peek(2).startswith('"'):
            raise self.refuse(_LLVM_STRING, "write it with builtin types and !llvm.ptr")
        if self.token == "!llvm.ptr" and self.peek() == "<" and not is_number(self.peek(2)):
            raise self.refuse(_TYPED_POINTER, "write !llvm.ptr, and give the element type to the ops that use it")
        if self.token == "!linalg.range":
            return ir.OpaqueType(self.advance())
        found = super().type()
        if not isinstance(found, ir.MemRefType) or found.layout is None:
            return found
        if not (self.evidence.allows(_AFFINE_LAYOUT) or _STRIDES in self.evidence.sightings):
            return found
        if (strided := with_strided_layout(found)) is not found:
            self.note(_AFFINE_LAYOUT)
        return strided

    def at_attribute(self) -> bool:
        return super().at_attribute() or self._at_bare_map()

    def attribute(self, type: Type | None = None) -> Attribute:
        if self._at_bare_map():
            is_set = self.tokens[self._after_inputs()] == ":"
            self.note(_BARE_MAP)
            return self.integer_set() if is_set else self.affine_map()
        if self.token == "offset" and self.peek() == ":":
            self.note(_STRIDES)
            self.expect("offset", ":")
            offset = self.size()
            self.expect(",", "strides", ":")
            return ir.StridedLayout(tuple(self.delimited("[", "]", self.size)), offset)
        # Of `#gpu<"dim x">` the upgrade needs only the case.
        if self.token == "#gpu" and self.peek(2).startswith('"'):
            self.expect("#gpu", "<")
            self.note(_QUOTED_CASE)
            return ir.StringAttr(self.closing(self.string(), ">").rpartition(" ")[2])
        if self.token.startswith(("#spv.", "#spirv.")) and (found := old_spirv_attribute(self)):
            return found
        if self.token == "#vector.kind" and self.peek(2) in UNTYPED_EXTREMA:
            self.advance()
            return self.combining_kind()
        return super().attribute(type)

    def combining_kind(self) -> Attribute:
        """`<add>` or any whole attribute. A kind is left a string, since an old one may depend on the op's type."""
        if not self.accept("<"):
            return self.attribute()
        if self.token in UNTYPED_EXTREMA:
            self.note(_EXTREMUM)
            return ir.StringAttr(self.closing(self.keyword(), ">"))
        self.position -= 1
        return CombiningKind.parse(self)

    def _after_inputs(self) -> int:
        after = self.after_group(self.position)
        return self.after_group(after) if self.tokens[after] == "[" else after

    def _at_bare_map(self) -> bool:
        """Whether `(d0)[s0] -> (...)` or `(d0)[s0] : (...)` comes next, and not a function type."""
        if self.token != "(":
            return False
        first, after = self.peek(), self._after_inputs()
        if self.tokens[after] not in ("->", ":") or self.tokens[after + 1] != "(":
            return False
        if self.tokens[after] == ":" or self.tokens[after - 1] == "]":
            return True
        if first == ")":
            return is_number(self.tokens[after + 2]) or self.tokens[after + 2] == "-"
        return is_identifier(first) and not _USUAL_TYPE.fullmatch(first)

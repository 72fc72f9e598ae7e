"""The attributes that are lists of keys and values: memory effects, and the annotations of loops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from tierce.declare.kinds import as_kind
from tierce.dialect import Bool, Kind, Parser, type_attribute
from tierce.ir import Attribute, IntegerAttr, Show, StringAttr, Type, i32, interned
from tierce_llvm.dialects.llvm.base import dialect


@interned
class Record(Attribute):
    """`#llvm.name<key = value, ...>`, where any key may be absent. Make one with `of`."""

    prefix: ClassVar[str]
    kinds: ClassVar[Mapping[str, Kind[Any]]]
    entries: tuple[tuple[str, Attribute], ...]

    @classmethod
    def of(cls, **values: Any) -> Self:
        """From Python values, under the keys that the text has."""
        if unknown := values.keys() - cls.kinds.keys():
            raise TypeError(f"{cls.prefix} has no key {min(unknown)!r}")
        return cls(tuple((key, kind.wrap(values[key])) for key, kind in cls.kinds.items() if key in values))

    def get(self, key: str) -> Any:
        """The Python value of an entry, or None."""
        return next((self.kinds[key].unwrap(value) for name, value in self.entries if name == key), None)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values: dict[str, Attribute] = {}

        def entry() -> None:
            start, key = parser.position, parser.closing(parser.keyword(), "=")
            if key not in cls.kinds:
                raise parser.error(f"tierce does not support '{key}' in {cls.prefix}", start)
            value = cls.kinds[key].parse(parser)
            if key in values or not cls.kinds[key].accepts(value):
                raise parser.error(f"'{key}' takes one {cls.kinds[key].description}", start)
            values[key] = value

        parser.delimited("<", ">", entry)
        return cls.of(**values)

    def spell(self, show: Show) -> str:
        listed = ", ".join(f"{key} = {self.kinds[key].spell(value, show)}" for key, value in self.entries)
        return f"{self.prefix}<{listed}>"


def _record(name: str, summary: str, **kinds: Kind[Any] | type[Record]) -> type[Record]:
    body = {"__doc__": summary, "__slots__": (), "kinds": {key: as_kind(kind) for key, kind in kinds.items()}}
    return dialect.attribute(name)(type(name.title().replace("_", ""), (Record,), body))


_Count = Kind[int]("integer", lambda a: isinstance(a, IntegerAttr), lambda a: a.value, lambda n: IntegerAttr(n, i32))
_ACCESSES = ("none", "read", "write", "readwrite")
_Access = Kind[str](
    "kind of access",
    lambda attribute: isinstance(attribute, StringAttr) and attribute.value in _ACCESSES,
    lambda attribute: attribute.value,
    StringAttr,
    parse=lambda parser: StringAttr(parser.one_of(_ACCESSES)),
    spell=lambda attribute, _: attribute.value,
)

MemoryEffects = _record(
    "memory_effects",
    "Which memory a function may read and write.",
    **dict.fromkeys(["other", "argMem", "inaccessibleMem", "errnoMem", "targetMem0", "targetMem1"], _Access),
)
NO_MEMORY_EFFECTS = MemoryEffects.of(**dict.fromkeys(MemoryEffects.kinds, "none"))
VectorTypeHint = _record(
    "vec_type_hint", "The type that an OpenCL kernel mostly computes with.", hint=type_attribute(Type), is_signed=Bool
)
LoopVectorize = _record(
    "loop_vectorize", "How to vectorise a loop.", disable=Bool, predicateEnable=Bool, scalableEnable=Bool, width=_Count
)
LoopInterleave = _record("loop_interleave", "How many iterations to interleave.", count=_Count)
LoopUnroll = _record("loop_unroll", "How to unroll a loop.", disable=Bool, count=_Count, runtimeDisable=Bool, full=Bool)
LoopUnrollAndJam = _record("loop_unroll_and_jam", "How to unroll an outer loop.", disable=Bool, count=_Count)
LoopLICM = _record("loop_licm", "Whether to hoist invariant code.", disable=Bool, versioningDisable=Bool)
LoopDistribute = _record("loop_distribute", "Whether to split a loop into several.", disable=Bool)
LoopPipeline = _record("loop_pipeline", "How to pipeline a loop.", disable=Bool, initiationinterval=_Count)
LoopPeeled = _record("loop_peeled", "How many iterations were peeled.", count=_Count)
LoopUnswitch = _record("loop_unswitch", "Whether to hoist conditions.", partialDisable=Bool)
LoopAnnotation = _record(
    "loop_annotation",
    "What LLVM's loop passes are to do with the loop that a branch closes.",
    disableNonforced=Bool,
    vectorize=LoopVectorize,
    interleave=LoopInterleave,
    unroll=LoopUnroll,
    unrollAndJam=LoopUnrollAndJam,
    licm=LoopLICM,
    distribute=LoopDistribute,
    pipeline=LoopPipeline,
    peeled=LoopPeeled,
    unswitch=LoopUnswitch,
    mustProgress=Bool,
    isVectorized=Bool,
)

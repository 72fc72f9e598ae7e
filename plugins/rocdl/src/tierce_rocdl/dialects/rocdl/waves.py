"""Ids and sizes, barriers, waits, scheduling hints and exchanges between lanes."""

from tierce.dialect import Pure
from tierce.interfaces import Effect, Effects
from tierce_rocdl.dialects.rocdl.base import Intrinsic, declare


def _query(names: str, summary: str) -> list[type[Intrinsic]]:
    return declare(names, summary, "range result:any", "(`range` $range^)? attr-dict `:` type($result)", Pure)


WORKITEM_ID, WORKGROUP_ID, WORKGROUP_DIM, GRID_DIM = (
    _query(f"{name}.x {name}.y {name}.z", summary)
    for name, summary in (
        ("workitem.id", "The work-item's position in its workgroup."),
        ("workgroup.id", "The workgroup's position in the grid."),
        ("workgroup.dim", "The size of a workgroup."),
        ("grid.dim", "The number of workgroups."),
    )
)
(WavefrontSize,) = _query("wavefrontsize", "The number of lanes in a wave.")

(Barrier,) = declare("barrier", "Waits for the workgroup, and makes its writes visible to it.", "", "attr-dict")
declare("s.barrier", "Waits for the workgroup, without ordering memory.", "", "attr-dict")
declare("s.barrier.signal", "Arrives at a barrier.", "id=i32", "`id` `=` $id attr-dict")
declare("s.barrier.wait", "Waits until all have arrived at a barrier.", "id=i16", "`id` `=` $id attr-dict")
declare("s.waitcnt", "Waits until few enough accesses are outstanding.", "bitfield=i32", "attr-dict $bitfield")
declare(
    [f"s.wait.{counter}cnt" for counter in ("ds", "exp", "load", "store")],
    "Waits until one counter of outstanding accesses is low enough.",
    "count=i16",
    "$count attr-dict",
)
declare("s.nop", "Idles for some cycles.", "count=i16", "attr-dict $count")
declare("s.sleep", "Lets other waves run for a while.", "count=i32", "attr-dict $count")
declare("s.setprio", "Sets the wave's priority.", "priority=i16", "$priority attr-dict")
declare("iglp.opt", "Chooses a strategy for interleaving instructions.", "variant=i32", "$variant attr-dict")
(SchedBarrier,) = declare("sched.barrier", "Lets only some instructions move past.", "mask=i32", "$mask attr-dict")
declare(
    "sched.group.barrier",
    "Schedules some instructions as one group.",
    "mask=i32 size=i32 groupId=i32",
    "$mask `,` $size `,` $group_id attr-dict",
)


def _of_two(names: str, summary: str, first: str, second: str, type: str = "i32") -> list[type[Intrinsic]]:
    format = f"${first} `,` ${second} attr-dict `:` `(` type(${first}) `,` type(${second}) `)` `->` type($result)"
    return declare(names, summary, f"{first}:{type} {second}:i32 result:{type}", format)


MbcntLo, MbcntHi = _of_two("mbcnt.lo mbcnt.hi", "Adds the count of a mask's bits below this lane's.", "in0", "in1")
(DsBpermute,) = _of_two("ds_bpermute", "Gives the value of the lane whose number is `index / 4`.", "index", "src")
(DsSwizzle,) = _of_two("ds_swizzle", "Exchanges values between lanes in a fixed pattern.", "src", "offset")
(Readlane,) = _of_two("readlane", "Gives every lane the value of one.", "src0", "src1", "T")
(Readfirstlane,) = declare(
    "readfirstlane", "Gives the first active lane's value.", "src:T result:T", "$src attr-dict `:` type($result)"
)
(Ballot,) = declare(
    "ballot", "Gives a bit for each active lane that agrees.", "pred:i1 result:any", "$pred attr-dict `:` type($result)"
)
declare(
    "update.dpp",
    "Takes a neighbouring lane's value, or else keeps `old`.",
    "old:T src:T dppCtrl=i32 rowMask=i32 bankMask=i32 boundCtrl=i1 result:T",
    "attr-dict $old `,` $src `with` $dpp_ctrl `,` $row_mask `,` $bank_mask `,` $bound_ctrl `:` type($src)",
)
declare(
    "permlanex16",
    "Gathers from the other row of 16 lanes.",
    "old:T src0:T src1:i32 src2:i32 fi=i1 boundControl=i1 result:T",
    "attr-dict $old `,` $src0 `,` $src1 `,` $src2 `,` $fi `,` $bound_control `:` type($src0) `,` type($src1)",
)
declare(
    "permlane16.swap permlane32.swap",
    "Swaps rows of lanes between two values.",
    "old:i32 src:i32 fi=i1 boundControl=i1 result:pair",
    "attr-dict $old `,` $src `,` $fi `,` $bound_control `:` `(` type($old) `,` type($src) `)` `->` type($result)",
)

# What an exchange gives depends on which lanes reach it, so it may be dropped when unused but never hoisted.
Effects.register(MbcntLo, MbcntHi, DsBpermute, DsSwizzle, Readlane, Readfirstlane)(lambda op: [Effect("read")])

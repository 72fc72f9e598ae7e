"""`cpu-vectorize`: turns generics on memrefs into loops over register tiles."""

from __future__ import annotations

from tierce import ir
from tierce.backend import COLD
from tierce.decisions import decided
from tierce.rewrite import Rewriter
from tierce_cpu.machine import Machine, describe
from tierce_cpu.schedule import costs
from tierce_cpu.schedule.blocking import choose_blocking, is_contiguous, scalar_blocking
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics, independence
from tierce_linalg.transforms.analysis.ordering import must_keep_order
from tierce_linalg.transforms.register_tiles import chains
from tierce_linalg.transforms.register_tiles.bodies import can_vectorize
from tierce_linalg.transforms.register_tiles.nest import Blocking, Nest
from tierce_linalg.transforms.register_tiles.tiles import emit
from tierce_std.dialects import func


def vectorize(op: ir.Operation, *, cpu: str = "", strict_fp: bool = False) -> None:
    """Ops whose iterations may depend on each other are left for `convert-linalg-to-loops`."""
    machine = describe(cpu)
    ops = [inner for inner in op.walk(linalg.Generic, post_order=True) if _is_independent(inner)]
    for inner in sorted(ops, key=lambda each: "reduction" not in each.iterator_types):
        if inner.parent:
            _vectorize(inner, machine, strict_fp)


def _is_independent(op: linalg.Generic) -> bool:
    if not independence.is_strided(op):
        reason = "its accesses are not constant steps through memory"
    elif not op.inits or must_keep_order(op):
        reason = "its body has side effects, so it runs in order"
    elif not independence.writes_each_once(op):
        reason = "several of its parallel iterations may write one element"
    elif independence.possible_overlaps(op):
        reason = "its operands may overlap, so this version of it runs in order"
    elif len(op.walk(linalg.Structured)) > 1:
        reason = "its body holds another structured op"
    else:
        return True
    decided("not vectorised", [op], reason)
    return False


def _report(op: linalg.Generic, blocking: Blocking) -> None:
    if blocking.vector is not None:
        tile = f"{blocking.rows} x {blocking.vectors} vectors of {blocking.lanes} lanes"
        decided("vectorised", [op], f"register tiles of {tile}")
    elif not can_vectorize(op):
        decided("not vectorised", [op], "its body has an op or a type with no vector form")
    else:
        decided("not vectorised", [op], "it runs only at load, or each loop is too short or must keep its order")


def _vectorize(op: linalg.Generic, machine: Machine, strict_fp: bool) -> None:
    prologue = chains.prologue_of(op)
    if prologue and not can_vectorize(prologue):
        prologue = None
    epilogue = chains.epilogue_of(op, prologue)
    if epilogue and (not can_vectorize(epilogue) or costs.instructions(epilogue) >= costs.HEAVY_BODY):
        epilogue = None
    function = op.enclosing(func.Func)
    while True:
        rewriter = Rewriter.ahead_of(epilogue or op)
        nest = Nest(rewriter, op, prologue, epilogue)
        if function and COLD in function.attributes and not generics.reuses_inputs(op) and generics.is_free(op):
            blocking = scalar_blocking(nest)  # it runs once, so compiling it takes longer than running it
        else:
            blocking = choose_blocking(nest, machine, strict_fp)
        # Across lanes each result is a scalar, and an epilogue is better off with vectors of its own.
        if epilogue and (blocking.vector in nest.reductions or not is_contiguous(nest.epilogue, blocking.vector)):
            epilogue = None
        elif prologue and blocking.vector not in nest.reductions and not is_contiguous(nest.prologue, blocking.vector):
            prologue = epilogue = None
        else:
            break
        _drop_unused(rewriter)
    _report(op, blocking)
    emit(rewriter, nest, blocking, fuse=machine.has_fma and not strict_fp)
    for stage in nest.stages:
        rewriter.erase(stage.op)
    _drop_unused(rewriter)


def _drop_unused(rewriter: Rewriter) -> None:
    for op in reversed(list(rewriter.touched)):
        if not op.regions:
            rewriter.erase_if_dead(op)

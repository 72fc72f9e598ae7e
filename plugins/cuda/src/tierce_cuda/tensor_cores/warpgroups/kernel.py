"""A contraction in; a kernel out, whose threads part into the consumers and the producer."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import I32Array
from tierce_cuda.chips import ALL_LANES, WARP
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.products import Product
from tierce_cuda.tensor_cores.warpgroups.consumer import Consumer
from tierce_cuda.tensor_cores.warpgroups.producer import produce
from tierce_cuda.tensor_cores.warpgroups.ring import Ring, count_clusters
from tierce_cuda.tensor_cores.warpgroups.strided import Strided, strided_operand, strided_result
from tierce_cuda.tensor_cores.warpgroups.tiling import WARPGROUP, Tiling, choose_tiling
from tierce_gpu.device import RESIDENT
from tierce_gpu.schedule.code.indices import Index, unknown
from tierce_std.dialects import scf

_MOST_COLUMNS_UNTRADED = 384
"""Summed over the warpgroups. For more, the producer's warpgroup gives its registers to the consumers."""
_CONSUMER_REGISTERS, _PRODUCER_REGISTERS = 232, 40


def emit(product: Product) -> bool:
    """Or give False, with nothing written."""
    left, right = (strided_operand(product, side) for side in (product.contraction.left, product.contraction.right))
    if left and right:
        _emit(product, left, right, choose_tiling(product, (left, right)))
    return bool(left and right)


def _emit(product: Product, left: Strided, right: Strided, tiling: Tiling) -> None:
    kernel, result, consumers = product.kernel, strided_result(product), tiling.warpgroups * WARPGROUP
    trades = tiling.warpgroups * tiling.columns > _MOST_COLUMNS_UNTRADED
    threads = consumers + (WARPGROUP if trades else WARP)  # registers are traded by whole warpgroups
    kernel.function.attributes[RESIDENT] = ir.IntegerAttr.of(1, ir.i32)
    if tiling.cluster > 1:
        kernel.function.attributes["nvvm.cluster_dim"] = I32Array.wrap((tiling.cluster, 1, 1))
    with kernel.spread(count_clusters(product, tiling) * tiling.cluster, threads) as (workgroup, thread):
        ring = Ring(product, tiling, workgroup, sends_result=result is not None)
        with kernel.when(kernel.below(thread, 1)):
            ring.initialize()
        _wait_for_cluster(product, tiling)
        warpgroup = _warpgroup_of(product, tiling, thread)
        roles = scf.If.build(kernel.condition(kernel.below(warpgroup, tiling.warpgroups)), with_else=True)
        with kernel.inside(roles, roles.then_region.block):
            if trades:
                kernel.add(nvvm.SetMaxRegister(_CONSUMER_REGISTERS, "increase"))
            Consumer(ring, left, right, result, warpgroup, thread.wrapped(WARPGROUP)).emit()
            kernel.add(scf.Yield())
        roles.detach()  # `inside` inserts it again
        with kernel.inside(roles, roles.else_region.block):
            if trades:
                kernel.add(nvvm.SetMaxRegister(_PRODUCER_REGISTERS, "decrease"))
            with kernel.when(kernel.below(thread, consumers + 1)):
                produce(ring, left, right)
            kernel.add(scf.Yield())
        if tiling.cluster > 1:  # others may yet arrive at this workgroup's barriers
            _wait_for_cluster(product, tiling)


def _wait_for_cluster(product: Product, tiling: Tiling) -> None:
    if tiling.cluster == 1:
        product.kernel.barrier()
    else:
        product.kernel.add(nvvm.ClusterArrive())
        product.kernel.add(nvvm.ClusterWait())


def _warpgroup_of(product: Product, tiling: Tiling, thread: Index) -> Index:
    """By way of a shuffle, which shows the assembler that a warp takes one way, as products need."""
    kernel, word = product.kernel, product.word
    shuffle = nvvm.Shfl(word(ALL_LANES), word(thread // WARPGROUP), word(0), word(WARP - 1), "idx", result=ir.i32)
    return unknown(kernel.cast(kernel.add(shuffle)[0], kernel.word), 0, tiling.warpgroups)

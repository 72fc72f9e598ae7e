"""`linalg-decompose` and `convert-tensor-to-linalg`: decompose all the ops of some kinds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.diagnostics import Error, suggestion
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.decompose.creation import (
    decompose_concat,
    decompose_generate,
    decompose_pad,
    decompose_splat,
)
from tierce_linalg.transforms.decompose.relayout import lower_pack, lower_unpack
from tierce_linalg.transforms.decompose.softmax import decompose_softmax
from tierce_linalg.transforms.decompose.winograd import decompose_winograd
from tierce_linalg.transforms.generalize import generalize
from tierce_tensor.dialects import tensor

_KINDS: dict[str, tuple[type[ir.Operation], Callable[[Any, Rewriter], Any]]] = {
    "softmax": (linalg.Softmax, decompose_softmax),
    "pack": (linalg.Pack, lower_pack),
    "unpack": (linalg.UnPack, lower_unpack),
    "winograd": (linalg.Winograd, decompose_winograd),
    "pad": (tensor.Pad, decompose_pad),
    "concat": (tensor.Concat, decompose_concat),
    "generate": (tensor.Generate, decompose_generate),
    "splat": (tensor.Splat, decompose_splat),
}


def decompose(op: ir.Operation, *, kinds: Sequence[str] = (), keep: Sequence[str] = ()) -> None:
    """Decompose the ops of `kinds`, by default all, but not those of `keep`.

    The kinds are softmax, pack, unpack, winograd, pad, concat, generate and splat.
    """
    for kind in (*kinds, *keep):
        if kind not in _KINDS:
            raise Error(f"linalg-decompose has no kind '{kind}', only {', '.join(_KINDS)}{suggestion(kind, _KINDS)}")
    chosen = [_KINDS[kind] for kind in kinds or _KINDS if kind not in keep]
    classes, rewriter = tuple(cls for cls, _ in chosen), Rewriter()
    pending = [each for each in reversed(op.walk()) if isinstance(each, classes)]
    while pending:
        each = pending.pop()
        lowered = next(function for cls, function in chosen if isinstance(each, cls))(each, rewriter)
        if isinstance(each, linalg.Relayout):
            generalize(lowered.transpose, rewriter)
            pending += [part for part in lowered if isinstance(part, classes)]


def convert_tensor_to_linalg(op: ir.Operation) -> None:
    decompose(op, kinds=["pad"])

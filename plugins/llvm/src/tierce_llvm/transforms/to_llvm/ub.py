"""`ToLLVM` for ub."""

from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import ToLLVM
from tierce_std.dialects import ub

ToLLVM.register(ub.Poison)(lambda op, b: b.define_poison(op))
ToLLVM.register(ub.Unreachable)(lambda op, b: b.replace(op, llvm.Unreachable()))

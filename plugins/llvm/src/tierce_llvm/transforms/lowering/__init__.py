"""The conversion framework: the `ToLLVM` interface, its converter, and what lowerings build with.

The lowerings themselves are in `to_llvm`, or in other plugins.
"""

from tierce_llvm.transforms.lowering.converter import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.options import Options

__all__ = ["LLVMConverter", "Options", "ToLLVM"]

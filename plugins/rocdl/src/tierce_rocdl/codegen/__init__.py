"""The llvm and rocdl dialects in; LLVM IR, assembly or a linked code object out."""

from tierce_rocdl.codegen.modules import assembly, code_object, llvm_ir

__all__ = ["assembly", "code_object", "llvm_ir"]

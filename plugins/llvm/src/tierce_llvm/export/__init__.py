"""Export: a module of the llvm dialect in, LLVM IR text out. Other dialects join in through `Export`."""

from tierce_llvm.export.emitter import Emitter, Export
from tierce_llvm.export.module import export
from tierce_llvm.export.symbols import ExternalData

__all__ = ["Emitter", "Export", "ExternalData", "export"]

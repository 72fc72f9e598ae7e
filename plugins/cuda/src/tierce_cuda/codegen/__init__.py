"""The llvm and nvvm dialects in; LLVM IR, and from that PTX, out."""

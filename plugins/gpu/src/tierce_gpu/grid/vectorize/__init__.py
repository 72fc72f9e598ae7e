"""Analysed nodes in; a function of the llvm dialect that runs whole workgroups, as vectors, out."""

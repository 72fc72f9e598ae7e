"""A kernel in the llvm dialect in; nodes for its scalars, in structured control flow, out."""

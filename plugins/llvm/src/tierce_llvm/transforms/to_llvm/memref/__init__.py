"""`ToLLVM` for memref."""

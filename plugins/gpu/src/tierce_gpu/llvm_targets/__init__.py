"""What the packages of the GPUs that LLVM compiles for share, from the lowering of gpu ops to generated code."""

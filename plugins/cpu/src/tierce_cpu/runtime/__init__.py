"""What compiled programs run on: the linker, native code generated through LLVM, and the functions they may call."""

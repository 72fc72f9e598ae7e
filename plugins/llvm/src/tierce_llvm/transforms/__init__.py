"""The passes of tierce-llvm: the conversion to the llvm dialect, and what `mem2reg` needs to know of that dialect."""

"""From a module of the llvm dialect to loaded code: `build` makes a `Program`, and `loader` links one."""

"""`ToLLVM` for each dialect. The manifest names these modules. As in MLIR, `b` is the builder: the converter."""

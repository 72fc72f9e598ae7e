"""Hand-written kernels on `spirv-cpu` beside the same in OpenCL C on PoCL, and the cost of a launch on `opencl`."""

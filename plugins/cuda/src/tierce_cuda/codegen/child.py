"""The script of the processes in which LLVM writes PTX."""

from llvmlite import binding

from tierce_gpu.llvm_targets.server import serve

if __name__ == "__main__":
    binding.set_option("tierce", "--nvptx-short-ptr")  # workgroup and private addresses fit in 32 bits
    serve(binding)

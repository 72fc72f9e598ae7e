"""The script of the processes in which LLVM generates code for AMD's chips."""

from llvmlite import binding

from tierce_gpu.llvm_targets.server import serve

if __name__ == "__main__":
    serve(binding)

"""Buffer deallocation: frees each allocation that nothing else frees or keeps, right after its last use.

`flow` finds which allocations those are and which memrefs may be views of them. `ownership` places the frees,
with `edges` for regions of several blocks and `flags` for conditions. `to_memref` lowers the frees that a program
wrote as ops of the bufferization dialect.
"""

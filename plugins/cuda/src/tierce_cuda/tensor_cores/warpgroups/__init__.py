"""Hopper's kernel (`wgmma`), for operands that are strided arrays with aligned lines.

Each workgroup stays on its multiprocessor and takes tile after tile. A producer thread has the copy engine fill a ring
of stages, running ahead across tiles, while consumer warpgroups multiply straight from them. The copy engine gives
zeros for what lies outside an operand.
"""

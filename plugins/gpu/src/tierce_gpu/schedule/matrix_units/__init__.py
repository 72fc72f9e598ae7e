"""Kernels for contractions of 16-bit floats on the matrix units of a device."""

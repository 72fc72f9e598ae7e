"""The gpu dialect, and the bases of the vendors' target attributes."""

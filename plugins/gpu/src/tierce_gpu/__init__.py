"""The gpu dialect, the GPU schedule, and the host runtime of every device back end."""

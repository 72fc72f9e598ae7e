"""The vector dialect, and in `queries` what can be told of its values."""

"""The tables of patterns that `lower` runs. They build on `rows` and `lanes`."""

"""The vector dialect. A scalable dimension has its least size."""

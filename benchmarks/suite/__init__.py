"""`python -m benchmarks`: problems are checked and timed on the CPU or a device, and the rows become a report."""

"""The rewrites of loops and vectors, and the checks, that only schedules need. Those of linalg ops are in linalg."""

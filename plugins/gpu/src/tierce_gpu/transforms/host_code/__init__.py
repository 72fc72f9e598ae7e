"""What acts on host code: making launches of loops, outlining their bodies, and leaving the rest to the CPU."""

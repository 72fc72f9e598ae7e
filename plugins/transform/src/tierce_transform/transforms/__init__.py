"""What only schedules need: hoisting out of loops, the named sets of patterns, and checks of what they assume."""

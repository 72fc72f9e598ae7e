"""Times `tierce opt` as a whole process: beside `xdsl-opt`, or alone as its input grows."""

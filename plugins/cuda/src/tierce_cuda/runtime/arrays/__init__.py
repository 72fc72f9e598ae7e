"""The arrays of other libraries: where they lie, their owner's stream, and how to make one for a result."""

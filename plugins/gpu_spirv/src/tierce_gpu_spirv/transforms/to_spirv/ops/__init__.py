"""The implementations of `ToSPIRV`, each loaded when an op of its dialect is first met."""

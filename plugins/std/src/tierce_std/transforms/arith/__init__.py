"""Passes over the arith dialect."""

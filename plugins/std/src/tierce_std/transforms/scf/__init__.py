"""Passes over the scf dialect."""

"""Passes over the func dialect."""

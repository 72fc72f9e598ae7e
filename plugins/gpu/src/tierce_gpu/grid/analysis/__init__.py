"""Nodes in; the same without what is unused out, each with its level, and the layout of the gangs."""

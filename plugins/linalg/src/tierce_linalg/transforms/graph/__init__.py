"""Rewrites of whole graphs of generics on tensors, which every back end's schedule starts with. They make no loops."""

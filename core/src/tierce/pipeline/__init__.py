"""Composing and running passes: pipeline text, options, the pass manager, and the routes of `--lower-to`."""

from tierce.pipeline.options import ignores, quoted
from tierce.pipeline.text import parse_pipeline, spell_pipeline

__all__ = ["ignores", "parse_pipeline", "quoted", "spell_pipeline"]

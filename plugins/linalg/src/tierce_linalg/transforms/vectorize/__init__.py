"""The vectoriser that schedules call: one op becomes n-D transfers and vector ops that do all of its work at once.

This is the form that upstream's `transform.structured.vectorize` promises, and that a script's later steps match
and rewrite. It makes no loops and no choices, and its vectors are as large as the op, so tile first. The CPU back
end has other needs, and uses `nests`.
"""

from tierce_linalg.transforms.vectorize import movement, structured
from tierce_linalg.transforms.vectorize.interface import Vectorization, Vectorizer, vectorize, why_not_vectorizable

__all__ = ["Vectorization", "Vectorizer", "movement", "structured", "vectorize", "why_not_vectorizable"]

"""`tierce reduce`: shrinks a text while it still fails in the same way."""

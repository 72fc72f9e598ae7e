"""The callable of the back end: checks its arguments, and finds or records the plan for them."""

"""`tierce check`: runs a program before and after passes or on a back end, and blames the first that changes it."""

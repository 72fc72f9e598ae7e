"""What GPU programs expect to be given, whichever back end runs them: the runner's functions, and C's printf."""

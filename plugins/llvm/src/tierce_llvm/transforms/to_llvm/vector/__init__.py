"""`ToLLVM` for the ops of vector that `lower-vector` leaves."""

"""What passes ask of linalg ops and their operands. Nothing here changes the IR."""

"""One card, through the driver: its memory, the code that it has loaded, and single launches."""

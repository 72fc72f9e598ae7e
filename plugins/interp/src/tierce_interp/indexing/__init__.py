"""From the offsets, maps and masks of ops to checked numpy indices, for the dialects that have them in common."""

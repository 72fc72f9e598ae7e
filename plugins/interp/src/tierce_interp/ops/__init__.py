"""What the ops of each dialect compute. The manifest names these modules."""

"""Scripts that build the shipped weights. Not part of the wheel."""

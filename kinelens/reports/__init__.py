"""Writing results as files that people read."""

"""Generated data for demos and tests."""

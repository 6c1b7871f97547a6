"""Train, validation and test splits, and leakage detection."""

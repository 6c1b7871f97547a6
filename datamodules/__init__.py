"""One LightningDataModule per data set, and their base classes."""

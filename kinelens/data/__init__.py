"""Data discovery, splits, datasets and transforms, independent of Lightning."""

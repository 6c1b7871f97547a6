"""Augmentations and fixed input corruptions."""

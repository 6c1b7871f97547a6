"""Datasets indexed by batch plan, and the sampler that yields the plans."""

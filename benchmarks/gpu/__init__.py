"""Checks and timings on a CUDA GPU. See docs/gpu.md."""

"""The scripts that produce the figures in the docs. `python -m benchmarks` times every feature."""

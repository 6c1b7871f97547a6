"""Running trained checkpoints without Lightning."""

"""The LightningCLI subclass, config layering, resume, sweeps and the W&B run."""

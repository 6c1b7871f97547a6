"""One LightningModule per paper, on shared classification steps."""

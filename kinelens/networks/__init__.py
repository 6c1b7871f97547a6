"""Plain torch.nn networks.

A clip network is built as `Network(num_classes, ...)` and maps RGB clips in 0..1,
shaped (batch, 3, frames, height, width), to logits shaped (batch, num_classes).
"""

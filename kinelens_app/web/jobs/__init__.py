"""Long-running work, queued on disk and run in separate processes."""

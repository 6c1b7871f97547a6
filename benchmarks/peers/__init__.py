"""Peer implementations: conventional code, or other libraries, for the same tasks."""

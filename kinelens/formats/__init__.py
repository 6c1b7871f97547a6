"""Readers and writers of sheets, annotation exports and other user-facing files."""

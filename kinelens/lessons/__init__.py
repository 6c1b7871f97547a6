"""From recordings of lessons to their result directories."""

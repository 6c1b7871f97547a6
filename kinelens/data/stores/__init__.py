"""Loading: from clips to pixels in memory or in the disk cache."""

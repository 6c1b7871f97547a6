"""Ranking training runs, with paired significance tests."""

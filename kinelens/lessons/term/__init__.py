"""Assessing the lessons of a sheet into one report of the term."""

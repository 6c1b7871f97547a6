"""Counting the rods of many boreholes into one acceptance register."""

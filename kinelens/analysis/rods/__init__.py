"""Drill-rod counting: work cycles, borehole depth and manual review."""

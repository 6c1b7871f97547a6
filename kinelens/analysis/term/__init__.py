"""A term: many lessons, their trends, and the time budgets of their teachers."""

"""Table to findings."""

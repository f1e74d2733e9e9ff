"""Table to table, one module for each question."""

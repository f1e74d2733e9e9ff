"""The questions that results can answer, one module for each."""

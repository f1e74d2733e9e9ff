"""Table to findings: whether the results can be trusted, and what limits them."""

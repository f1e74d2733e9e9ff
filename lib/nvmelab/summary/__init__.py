"""Table to sentences: the ranked findings that open a report."""

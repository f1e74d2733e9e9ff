"""A module for each thing that watches a run. `parts.Monitor` says what each gives."""

"""A module for each value of a plan's `target`. `parts.Target` says what each gives."""

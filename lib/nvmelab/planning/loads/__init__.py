"""A module for each value of a plan's `tool`. `parts.Generator` says what each gives."""

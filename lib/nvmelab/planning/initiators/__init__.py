"""A module for each value of a plan's `initiator`. `parts.Initiator` says what each gives."""

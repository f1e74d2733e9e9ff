"""Copies only the files, and the fields in them, that are known to say nothing of a lab."""

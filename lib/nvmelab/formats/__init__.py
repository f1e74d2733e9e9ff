"""Bytes to typed records, one module for each format."""

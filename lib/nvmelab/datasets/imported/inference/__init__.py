"""Infers templates from all of a folder's paths and what its files say: `--names auto`."""

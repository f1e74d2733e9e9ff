"""Reads plans and rigs, and turns them into points."""

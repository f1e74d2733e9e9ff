"""Histograms, intervals and stopping rules. Pure functions of numbers."""

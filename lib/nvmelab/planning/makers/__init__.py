"""A module for each key of plans that needs results before its points are known.

`follow_ups.Maker` says what each gives.
"""

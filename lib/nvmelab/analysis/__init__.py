"""Selects, pairs and weighs points, and arranges them as curves. Table in, table out."""

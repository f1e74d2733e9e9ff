"""Looks at hosts, changing nothing, and writes the rig that describes them."""

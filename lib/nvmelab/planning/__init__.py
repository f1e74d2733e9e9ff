"""Plan, rig and the results so far, turned into the next step. Touches no host."""

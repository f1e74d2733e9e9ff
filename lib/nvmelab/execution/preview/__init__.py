"""Says what a campaign would do, without asking any host."""

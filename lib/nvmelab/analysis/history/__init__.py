"""Results night by night, and what changed in them. See docs/history.md."""

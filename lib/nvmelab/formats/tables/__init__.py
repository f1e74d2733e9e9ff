"""Tables that people keep: CSV, Markdown and xlsx."""

"""Table to table, one module for each question."""

from pathlib import Path

__path__.append(str(Path(__file__).parents[1] / "legacy" / "analysis"))  # Released module paths.

"""The theme, plots and tables. The only importer of seaborn and matplotlib."""

from pathlib import Path

__path__.append(str(Path(__file__).parents[1] / "legacy" / "present"))  # Released module paths.

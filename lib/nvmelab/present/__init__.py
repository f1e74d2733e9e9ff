"""The theme, plots and tables. The only importer of seaborn and matplotlib."""

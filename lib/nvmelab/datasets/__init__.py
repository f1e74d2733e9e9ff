"""Campaigns, published reports and loose files, each loaded into the one table."""

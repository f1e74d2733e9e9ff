"""Runs and resumes a campaign, and keeps its folder."""

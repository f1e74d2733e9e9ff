"""Feeds the planner's steps to the shell runner and keeps the campaign's folder."""

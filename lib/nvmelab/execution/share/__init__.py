"""Packs a campaign for someone else."""

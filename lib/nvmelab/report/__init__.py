"""Runs the notebooks through papermill and binds their output as HTML and PDF."""

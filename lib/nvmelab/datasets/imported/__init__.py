"""Any other file or folder of results, read into the table."""

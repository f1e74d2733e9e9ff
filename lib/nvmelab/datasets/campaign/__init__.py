"""The folders that `nvmelab run` writes, read into the table."""

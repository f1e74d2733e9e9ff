"""fio's reports, logs and job files."""

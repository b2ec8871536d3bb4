"""The statistics, one a file, on numpy and the standard library alone."""

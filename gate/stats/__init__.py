"""The statistics, as functions of plain numbers, on numpy and the standard library alone."""

"""Whole jobs, shared by the command, the Action and the Python API."""

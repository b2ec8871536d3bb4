"""Runs a judge that is the team's own code, in a process of its own."""

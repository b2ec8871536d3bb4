"""Ranks several judges, models or prompts on the same cases."""

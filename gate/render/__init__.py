"""A report as a comment, terminal text or a page. `outline.py` decides what is said, and each medium how it looks."""

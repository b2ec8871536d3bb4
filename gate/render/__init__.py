"""A report as Markdown, terminal text or HTML."""

"""Labelling cases in a local page, straight into the cases file or an annotator's own file."""

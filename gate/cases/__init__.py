"""From rows to cases and their human labels."""

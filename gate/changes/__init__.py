"""What a change touches, and which limits apply to it."""

"""From YAML to a validated judge and policy."""

"""Human labels from other tools, brought into a cases file."""

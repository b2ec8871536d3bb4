"""The files that `kappa-gate init` writes. The examples get their workflows from here too."""

"""The GitHub Action: from the runner's environment to a status, a comment and outputs."""

"""GitHub's API: files, pull requests, the comment and the status. The only place that imports PyGithub."""

"""The sources of verdicts, how their replies are read, and how their quotes are checked."""

"""From verdicts and labels to checks and a report. Nothing here reads or writes."""

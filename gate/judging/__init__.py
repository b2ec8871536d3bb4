"""From a judge and a case to a verdict: request, call, store, read the reply, verify quotes."""

"""From files to a validated judge and its labelled cases."""

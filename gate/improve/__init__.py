"""Has a model rewrite a judge's text from its mistakes, and tests the best rewrite on the held-out cases."""

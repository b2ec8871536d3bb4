"""Calls to a model: the endpoint, the limiter, retries and the store. Only this package imports `openai`."""

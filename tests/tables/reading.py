from tests.support.configs import error_of


def refused(reader, *arguments, **keys):
    """The error's code, the place that it starts with, and its whole message."""
    error = error_of(reader, *arguments, **keys)
    return error.code, str(error).partition(": ")[0], str(error)

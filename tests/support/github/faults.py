"""The ways in which a request can go wrong. With `after_effect`, GitHub has done the work all the same."""

import re
import time
from dataclasses import dataclass
from typing import ClassVar

from .messages import error_reply


@dataclass(frozen=True)
class ServerError:
    status: int = 502
    after_effect: bool = False

    def reply(self):
        return error_reply(self.status, "Server Error")


@dataclass(frozen=True)
class DropConnection:
    after_effect: bool = False

    def reply(self):
        return None


@dataclass(frozen=True)
class RateLimit:
    secondary: bool = False
    status: int = 403  # GitHub also uses 429, for either limit
    wait: int | None = 0  # seconds; None leaves out a secondary limit's Retry-After
    after_effect: ClassVar = False

    def reply(self):
        if self.secondary:
            headers = {} if self.wait is None else {"Retry-After": str(self.wait)}
            message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
            return error_reply(self.status, message, headers)
        headers = rate_limit_headers(remaining=0, reset_in=self.wait)
        return error_reply(self.status, "API rate limit exceeded for installation ID 1.", headers)


FAULTS = (ServerError, DropConnection, RateLimit)


def rate_limit_headers(remaining=999, reset_in=3600):
    return {
        "X-RateLimit-Limit": "1000",
        "X-RateLimit-Remaining": str(remaining),
        "X-RateLimit-Used": str(1000 - remaining),
        "X-RateLimit-Reset": str(int(time.time()) + reset_in),
        "X-RateLimit-Resource": "core",
    }


@dataclass
class Injection:
    action: object
    method: str | None
    path: str
    times: int | None
    skip: int
    fired: int = 0

    def claims(self, request):
        """Count a request against this injection, and say whether it is to be hit."""
        is_match = self.method in (None, request.method) and re.search(self.path, request.path)
        if not is_match or self.fired == self.times:
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.fired += 1
        return True

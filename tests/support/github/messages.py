"""What passes between the HTTP server and the endpoints."""

from dataclasses import dataclass, field

DOCS_URL = "https://docs.github.com/rest"


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # decoded, without the API's prefix and without the query
    query: dict[str, str]
    body: dict
    token: str


@dataclass(frozen=True)
class Reply:
    body: object = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def error_reply(status, message, headers=None, **details):
    body = {"message": message, **details, "documentation_url": DOCS_URL, "status": str(status)}
    return Reply(body, status, headers or {})


class RefusedError(Exception):
    def __init__(self, status, message, headers=None, **details):
        super().__init__(message)
        self.reply = error_reply(status, message, headers, **details)

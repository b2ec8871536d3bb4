"""The labelling page's web server. Only this machine, and only the page itself, may talk to it."""

import socket
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from gate.cases.case import digest
from gate.errors import GateError, InputError
from gate.labelling import form
from gate.labelling.session import LabellingSession, OutdatedError

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Label(BaseModel):
    case: str
    criterion: str
    value: str
    was: str = ""


class _Step(BaseModel):
    """What the page wants done, if anything, and which case it wants next."""

    session: str
    label: _Label | None = None
    restore: bool = False
    stay: str | None = None
    skipped: frozenset[str] = frozenset()


def make_app(session: LabellingSession) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path="")
    # A foreign name in Host means that some site has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=10_000_000)
    app.before_request(_refuse_other_origins)
    app.after_request(_protect)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(GateError, lambda error: ({"error": str(error)}, 422))
    setup = _setup(session)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/setup")
    def describe() -> dict[str, Any]:
        return setup

    @app.post("/api/step")
    def step() -> dict[str, Any]:
        try:
            wish = _Step.model_validate(request.get_json())
        except ValidationError:
            raise BadRequest("This is not a request that the page makes.") from None
        if wish.session != setup["session"]:
            raise InputError("This tab belongs to an earlier `kappa-gate label`. Reload it.")
        if wish.restore:
            session.restore()
        try:
            if wish.label:
                session.label(wish.label.case, wish.label.criterion, wish.label.value, wish.label.was)
        except OutdatedError as error:
            return asdict(session.view(None, wish.skipped)) | {"refused": str(error)}
        return asdict(session.view(wish.stay, wish.skipped))

    return app


def _setup(session: LabellingSession) -> dict[str, Any]:
    assignment = session.assignment
    judge = assignment.judge
    return {
        # A tab left open must not write into the column of whoever next uses the port.
        "session": digest(
            [str(Path(assignment.file.path).resolve()), *assignment.own.values(), *(judge.compare or ())]
        ),
        "judge": judge.name,
        "annotator": assignment.annotator,
        "file": assignment.file.path,
        "goal": assignment.goal,
        "answer": None if judge.compare else judge.answer,
        "questions": [asdict(form.question(judge, criterion)) for criterion in judge.criteria.values()],
        "instructions": form.instructions(judge),
        "advice": assignment.config_advice(),
    }


def _refuse_other_origins() -> None:
    own = f"http://{request.host}"
    reading = request.method in ("GET", "HEAD")
    if request.headers.get("Origin", own if reading else None) != own:
        raise Forbidden("Only the labelling page itself may make this request.")


def _protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


class _QuietHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """A line for each key press would bury the config lines that the command prints."""


def listen(session: LabellingSession, port: int) -> BaseWSGIServer:
    """A server that is bound but not yet serving. Port 0 takes any free one."""
    app = make_app(session)
    try:
        # Left to bind by itself, Werkzeug would print its own message and exit.
        with socket.create_server((_LOOPBACK, port)) as listener:
            return make_server(_LOOPBACK, port, app, True, request_handler=_QuietHandler, fd=listener.fileno())
    except OSError as error:
        raise InputError(f"Port {port} cannot be used ({error.strerror}). Choose another, or omit --port.") from None

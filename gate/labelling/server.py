"""The labelling page's web server. Only this machine, and only the page itself, may talk to it."""

import contextlib
import socket
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, request, send_file
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

import gate.render
from gate.cases.case import digest
from gate.errors import GateError, InputError
from gate.labelling.questions import annotator_instructions, question_of
from gate.labelling.session import LabellingSession

_LOOPBACK = "127.0.0.1"
# Below the ports that systems hand out at random.
_USUAL_PORTS = range(20_000, 30_000)
_SHARED_ASSETS = Path(gate.render.__file__).with_name("html")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Label(BaseModel):
    """An answer to save. A blank `value` takes the last one back."""

    case: str
    criterion: str
    value: str


class _Step(BaseModel):
    """What the page wants done, if anything, and which case it wants next."""

    session: str
    label: _Label | None = None
    stay: str | None = None
    skipped: frozenset[str] = frozenset()


class _QuietHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """Logs nothing: a line for each key press would bury what the command prints."""


def listen(session: LabellingSession, port: int | None) -> BaseWSGIServer:
    """Returns a server that is bound but not yet serving. Port 0 takes any free one.

    Without a port, the same labels get the same one each time, so that an open tab goes on after a restart.
    """
    if port is None:
        with contextlib.suppress(InputError):
            return listen(session, _USUAL_PORTS[int(_destination(session), 16) % len(_USUAL_PORTS)])
        port = 0
    app = make_app(session)
    try:
        # Left to bind by itself, Werkzeug would print its own message and exit.
        with socket.create_server((_LOOPBACK, port)) as listener:
            return make_server(_LOOPBACK, port, app, True, request_handler=_QuietHandler, fd=listener.fileno())
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({error.strerror}). Choose another, or omit --port.", code="port_in_use"
        ) from None


def make_app(session: LabellingSession) -> Flask:
    """Returns the app that serves the page, and takes its steps in this session."""
    app = Flask(__name__, static_folder="page", static_url_path="")
    # A foreign name in Host means that some site has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=10_000_000)
    app.before_request(_refuse_other_origins)
    app.after_request(_protect)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(GateError, lambda error: ({"error": str(error), "code": error.code}, 422))
    setup = _setup(session)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/content.<any(js, css):suffix>")
    def shared_asset(suffix: str) -> Response:
        return send_file(_SHARED_ASSETS / f"content.{suffix}")

    @app.get("/api/setup")
    def describe() -> dict[str, Any]:
        return setup

    @app.post("/api/step")
    def step() -> dict[str, Any]:
        try:
            asked = _Step.model_validate(request.get_json())
        except ValidationError:
            raise BadRequest("This is not a request that the page makes.") from None
        if asked.session != setup["session"]:
            raise InputError("This tab belongs to an earlier `kappa-gate label`. Reload it.", code="earlier_session")
        if asked.label:
            session.label(asked.label.case, asked.label.criterion, asked.label.value)
        return asdict(session.view(asked.stay, asked.skipped))

    return app


def _setup(session: LabellingSession) -> dict[str, Any]:
    """Returns what the page needs once: the questions, and the id that each of its steps must carry."""
    assignment = session.assignment
    judge = assignment.judge
    setup = {
        "judge": judge.name,
        "annotator": assignment.annotator,
        "kind": "audit" if assignment.is_audit else session.kind,
        "answer": None if judge.compare else judge.answer,
        "questions": [asdict(question_of(judge, criterion)) for criterion in judge.criteria.values()],
        "instructions": annotator_instructions(assignment.project, judge),
    }
    # A tab left open must not vote under another's name, or by an earlier rubric.
    identity = [_destination(session), repr(setup)]
    if judge.compare:
        identity += judge.compare
    return setup | {"session": digest(identity)}


def _destination(session: LabellingSession) -> str:
    """Returns a digest of where the labels go."""
    assignment = session.assignment
    return digest([str(assignment.folder.resolve()), assignment.judge.name, assignment.annotator])


def _refuse_other_origins() -> None:
    own = f"http://{request.host}"
    reading = request.method in ("GET", "HEAD")
    if request.headers.get("Origin", own if reading else None) != own:
        raise Forbidden("Only the labelling page itself may make this request.")


def _protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response

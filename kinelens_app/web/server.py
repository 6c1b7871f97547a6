"""The FastAPI application, and running it for one project on the loopback interface."""

import errno
import mimetypes
import pkgutil
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from filelock import FileLock, Timeout
from starlette.exceptions import HTTPException

from kinelens_app.web import routes
from kinelens_app.web.context import AppContext
from kinelens_app.web.errors import ApiError
from kinelens_app.web.jobs.queue import JobQueue
from kinelens_app.web.project import Project
from kinelens_app.web.security import SecurityMiddleware, create_error_response

HOST, DEFAULT_PORT = "127.0.0.1", 8420
_STATIC_DIRECTORY = Path(__file__).with_name("static")
# Windows takes these types from the registry, where other programs overwrite them.
_MEDIA_TYPES = {
    ".json": "application/json",
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


class AlreadyRunningError(ApiError):
    def __init__(self, url: str) -> None:
        super().__init__("already_running", url=url)
        self.url = url


class AppServer(uvicorn.Server):
    def __init__(self, project: Project, listener: socket.socket) -> None:
        app = create_app(project)
        super().__init__(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
        self.listener, self.url = listener, f"http://{HOST}:{listener.getsockname()[1]}/"

    def serve_forever(self) -> None:
        self.run([self.listener])


@contextmanager
def open_server(directory: Path, port: int | None = None) -> Iterator[AppServer]:
    """Lock the project and listen. Without `port`, use the default port or else any free one."""
    project = Project(directory)
    project.create()
    url_file = project.state_directory / "url.txt"
    try:
        lock = FileLock(project.state_directory / "server.lock").acquire(timeout=0)
    except Timeout:
        raise AlreadyRunningError(url_file.read_text() if url_file.exists() else "") from None
    with lock, _create_listener(port) as listener:
        server = AppServer(project, listener)
        with suppress(OSError):  # On a full disk, the project can still be read.
            url_file.write_text(server.url)
        yield server


def create_app(project: Project) -> FastAPI:
    context = AppContext(project, JobQueue(project))

    @asynccontextmanager
    async def run_job_queue(_: FastAPI) -> AsyncIterator[None]:
        with context.jobs.run_dispatcher():
            yield

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    # Without the schema there are no documentation pages, which load scripts from a CDN.
    app = FastAPI(openapi_url=None, lifespan=run_job_queue)
    app.state.context = context
    app.add_middleware(SecurityMiddleware)
    app.add_exception_handler(RequestValidationError, _report_invalid_request)
    app.add_exception_handler(HTTPException, _report_http_error)
    for module in pkgutil.iter_modules(routes.__path__):
        app.include_router(pkgutil.resolve_name(f"{routes.__name__}.{module.name}:router"))
    app.add_api_route("/", lambda: FileResponse(_STATIC_DIRECTORY / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY, check_dir=False))
    return app


def _create_listener(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if error.errno not in {errno.EADDRINUSE, errno.EACCES}:  # EACCES: a reserved port.
            raise
        if port is not None:
            raise ApiError("port_busy", port=port) from None
        return _create_listener(0)
    # Inherited by the connections. Otherwise each small response waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _report_invalid_request(_: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"][1:])) or problem["loc"][0]
    return create_error_response(ApiError("invalid_input", field=field, cause=problem["msg"]))


async def _report_http_error(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 400:
        return create_error_response(ApiError("invalid_input", field="body", cause=error.detail))
    return create_error_response(ApiError("not_found"))

"""The middleware that refuses other sites' requests, and reports errors as JSON."""

import logging

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinelens_app.web.errors import ApiError, convert_error
from kinelens_app.web.schemas import MAX_BODY_BYTES

logger = logging.getLogger(__name__)

_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        has_started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started, headers = True, MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            _validate_request(scope)
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if has_started:
                raise
            api_error = convert_error(error)
            if api_error.code == "internal":
                logger.error(f"{scope['method']} {scope['path']} failed: {error!r}", exc_info=True)
            await create_error_response(api_error)(scope, receive, send_with_headers)


def create_error_response(error: ApiError) -> JSONResponse:
    return JSONResponse({"error": error.body}, error.status)


def _validate_request(scope: Scope) -> None:
    """The Host check prevents DNS rebinding. The others prevent cross-site requests."""
    headers, port = Headers(scope=scope), scope["server"][1]
    host = headers.get("host", "")
    suffix = "" if port == 80 else f":{port}"
    is_local_host = host in {f"127.0.0.1{suffix}", f"localhost{suffix}"}
    is_same_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    is_cross_site = headers.get("sec-fetch-site", "none") not in {"none", "same-origin"}
    # A sandboxed report is another site to the browser, so /files/ relies on its token.
    if not (is_local_host and is_same_origin) or (
        is_cross_site and scope["path"].startswith("/api/")
    ):
        raise ApiError("forbidden")
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise ApiError("too_large", megabytes=MAX_BODY_BYTES // 10**6)

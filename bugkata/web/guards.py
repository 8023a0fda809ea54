"""What every request must pass before it reaches a page, and the headers of every response."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bugkata.web import limits
from bugkata.web.limits import Denied

_HEADERS = {
    # The editor writes its own styles into the page. Nothing may come from another server.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # The address holds a secret.
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guards:
    def __init__(self, app: ASGIApp, host_names: Collection[str] | None) -> None:
        """Without `host_names`, the server answers under any name."""
        self._app, self._host_names = app, host_names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # A shared machine must keep nobody's work. The editor's own files may stay.
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                self._check(Headers(scope=scope))
            except Denied as refusal:
                app = PlainTextResponse(str(refusal), refusal.status)
        await app(scope, receive, send_with_headers)

    def _check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if self._host_names is not None and _name_in(host) not in self._host_names:
            raise Denied(403, "Open the address that `bugkata serve` printed, just as it is.")
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            raise Denied(
                403,
                "Another site may not use this server. If there is a proxy in front of it, that "
                "must pass on the Host header.",
            )
        if "transfer-encoding" in headers:
            raise Denied(411, "A request must state its length.")
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            raise Denied(413, f"A request may hold {limits.REQUEST_BYTES:,} bytes at most.")


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None

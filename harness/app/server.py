"""The server behind every page: on loopback, under a secret, and closed to other sites."""

import logging
import os
import secrets
import socket
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, url_for
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import BaseWSGIServer, make_server

from harness.errors import InputError
from harness.render.page import templates

MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    # Charts carry their styles inline. No style can fetch anything from outside.
    "Content-Security-Policy": "default-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
TEMPLATES = templates("harness.app")


def local_server(pages: Blueprint, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """A server of `pages`, and their address.

    Args:
        pages: All that the address opens.
        port: The port to listen on, or 0 for any free one.
    """
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # Bound here, because werkzeug answers a port in use with exit code 1, which means hold.
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port}: {cause}. Give another --port, or leave it out.") from None
    with listening:
        apps = DispatcherMiddleware(NotFound())
        server = make_server("127.0.0.1", port, apps, threaded=True, fd=listening.fileno())
    return server, f"http://127.0.0.1:{server.port}{add_pages(server, pages)}"


def add_pages(server: BaseWSGIServer, pages: Blueprint) -> str:
    """Serve `pages` under a secret of their own, and return their path.

    Other sites cannot guess it, and it opens no other pages. So a rater's opens no verdict.
    """
    app = Flask(__name__)
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )
    app.register_blueprint(pages)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    path = f"/{secrets.token_urlsafe(16)}"
    assert isinstance(server.app, DispatcherMiddleware)
    server.app.mounts[path] = app
    return f"{path}/"


def rendered(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(url_for=url_for, **values)

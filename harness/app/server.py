"""The server behind every page: on loopback, under a secret, and closed to other sites."""

import logging
import os
import secrets
import socket
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, url_for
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
    """A server of `pages`, and its address. Other sites cannot guess the secret in that address.

    Args:
        pages: All that the address opens. A rater's has no page with a verdict on it.
        port: The port to listen on, or 0 for any free one.
    """
    secret = secrets.token_urlsafe(16)
    app = Flask(__name__, static_url_path=f"/{secret}/static")
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )
    app.register_blueprint(pages, url_prefix=f"/{secret}")

    @app.before_request
    def refuse_other_sites() -> None:
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # Bound here, because werkzeug answers a port in use with exit code 1, which means hold.
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port}: {cause}. Give another --port, or leave it out.") from None
    with listening:
        server = make_server("127.0.0.1", port, app, threaded=True, fd=listening.fileno())
    return server, f"http://127.0.0.1:{server.port}/{secret}/"


def rendered(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(url_for=url_for, **values)

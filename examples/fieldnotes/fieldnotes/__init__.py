"""A notebook for things seen outdoors."""

import os
import secrets
from pathlib import Path

from flask import Flask, Response

from . import api, pages, store


def create_app(data: Path | None = None) -> Flask:
    app = Flask(__name__)
    folder = data or Path(os.environ.get("FIELDNOTES_DATA", app.instance_path))
    app.config.update(
        SECRET_KEY=secrets.token_hex(),
        SESSION_COOKIE_SAMESITE="Lax",
        MAX_CONTENT_LENGTH=1_000_000,
        DATABASE=store.create(folder),
    )
    app.url_map.merge_slashes = False
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(api.blueprint)
    app.teardown_appcontext(store.close)
    app.after_request(_harden)
    return app


def _harden(response: Response) -> Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["X-Frame-Options"] = "DENY"
    return response

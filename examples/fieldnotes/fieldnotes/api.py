"""The JSON API. openapi.json describes it."""

import re
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, jsonify, render_template, request, send_file, session
from werkzeug.exceptions import HTTPException

from . import store

blueprint = Blueprint("api", __name__)


@blueprint.get("/health")
def health() -> Any:
    return {"status": "ok"}


@blueprint.get("/openapi.json")
def document() -> Any:
    return send_file(Path(__file__).with_name("openapi.json"))


@blueprint.get("/api/notes")
def list_notes() -> Any:
    notes, limit = store.notes_of(_user(), _single("q", "")), _limit()
    pages = -(-len(notes) // limit)
    return {"notes": notes[:limit], "total": len(notes), "pages": pages}


@blueprint.post("/api/notes")
def add_note() -> Any:
    return store.find(store.add(_user(), *_fields())), 201


@blueprint.get("/api/notes/<int:number>")
def read_note(number: int) -> Any:
    _user()
    return store.find(number) or abort(404)


@blueprint.put("/api/notes/<int:number>")
def change_note(number: int) -> Any:
    store.change(_own(number)["id"], *_fields())
    return store.find(number)


@blueprint.delete("/api/notes/<int:number>")
def remove_note(number: int) -> Any:
    store.remove(_own(number)["id"])
    return "", 204


@blueprint.app_errorhandler(HTTPException)
def explain(error: HTTPException) -> Any:
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    in_api = request.path.startswith("/api/")
    body: Response | str = jsonify(error=error.description) if in_api else render_template("error.html", error=error)
    return body, error.code, headers


def _user() -> str:
    return session.get("user") or abort(401, "Sign in first.")


def _own(number: int) -> store.Note:
    user, note = _user(), store.find(number)
    return note if note and note["owner"] == user else abort(404)


def _single(name: str, default: str) -> str:
    values = request.args.getlist(name) or [default]
    return values[0] if len(values) == 1 else abort(400, f"Give {name} once.")


def _limit() -> int:
    text = _single("limit", "20")
    if not re.fullmatch("[0-9]{1,3}", text) or int(text) > 100:
        abort(400, "The limit is a number from 0 to 100.")
    return int(text)


def _fields() -> tuple[str, str]:
    sent = request.get_json(silent=True)
    if not isinstance(sent, dict) or sent.keys() - {"title", "body"}:
        abort(400, "Send a JSON object with a title and, if you like, a body.")
    title, body = sent.get("title"), sent.get("body", "")
    if complaint := store.complaint(title, body):
        abort(400, complaint)
    return title, body

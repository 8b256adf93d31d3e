"""The pages."""

import hmac
import secrets
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, send_from_directory, session

from . import store
from .similar import duplicates

blueprint = Blueprint("pages", __name__)
GUIDES = Path(__file__).with_name("guides")


@blueprint.before_request
def guard() -> Any:
    if request.path.startswith("/notes") and "user" not in session:
        return redirect("/login")
    token = session.setdefault("token", secrets.token_hex(16))
    if request.method == "POST" and not hmac.compare_digest(request.form.get("token", "").encode(), token.encode()):
        abort(400, "The form has expired. Go back, reload it and try again.")
    return None


@blueprint.get("/")
def home() -> Any:
    return render_template("home.html")


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> Any:
    if request.method != "POST":
        return render_template("login.html")
    name = request.form.get("username", "")
    if not store.knows(name, request.form.get("password", "")):
        return render_template("login.html", complaint="Wrong username or password."), 401
    session["user"] = name
    return redirect("/notes")


@blueprint.post("/logout")
def logout() -> Any:
    session.clear()
    return redirect("/")


@blueprint.get("/guides")
def guides() -> Any:
    return render_template("guides.html", guides=sorted(GUIDES.glob("*.txt")))


@blueprint.get("/guides/download")
def guide() -> Any:
    return send_from_directory(GUIDES, request.args.get("name", ""))


@blueprint.get("/notes")
def notes() -> Any:
    wanted = request.args.get("q", "")
    found = store.notes_of(session["user"], wanted)
    repeated = set(duplicates([note["title"] for note in found]))
    return render_template("notes.html", notes=found, wanted=wanted, repeated=repeated)


@blueprint.route("/notes/new", methods=["GET", "POST"])
def new_note() -> Any:
    if request.method != "POST":
        return render_template("new.html", note={})
    title, body = request.form.get("title", "").strip(), request.form.get("body", "")
    if complaint := store.complaint(title, body):
        return render_template("new.html", note=request.form, complaint=complaint), 400
    flash("Note saved.")
    return redirect(f"/notes/{store.add(session['user'], title, body)}")


@blueprint.get("/notes/<int:number>")
def note(number: int) -> Any:
    return render_template("note.html", note=_own(number))


@blueprint.route("/notes/<int:number>/edit", methods=["GET", "POST"])
def edit_note(number: int) -> Any:
    old = _own(number)
    if request.method != "POST":
        return render_template("edit.html", note=old)
    title, body = request.form.get("title", old["title"]).strip(), request.form.get("body", old["body"])
    if complaint := store.complaint(title, body):
        return render_template("edit.html", note={**old, "title": title, "body": body}, complaint=complaint), 400
    store.change(number, title, body)
    flash("Note saved.")
    return redirect(f"/notes/{number}")


@blueprint.post("/notes/<int:number>/delete")
def delete_note(number: int) -> Any:
    store.remove(_own(number)["id"])
    flash("Note deleted.")
    return redirect("/notes")


def _own(number: int) -> store.Note:
    found = store.find(number)
    return found if found and found["owner"] == session["user"] else abort(404)

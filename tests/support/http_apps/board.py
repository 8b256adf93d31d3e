"""A Flask app of pages and forms, with no OpenAPI document. Each name in $FAULTS plants one fault."""

import os
import sqlite3
from pathlib import Path

from flask import Flask, abort, redirect, render_template_string, request, session
from markupsafe import escape
from werkzeug.utils import secure_filename

FAULTS = os.environ.get("FAULTS", "").split()
DATA = Path(os.environ["APP_DATA"])
app = Flask(__name__)
app.secret_key = "for tests"
database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("""
    CREATE TABLE posts (id INTEGER PRIMARY KEY, owner, title, body);
    CREATE TABLE drafts (id INTEGER PRIMARY KEY, owner, title, body);
    CREATE TABLE bills (id INTEGER PRIMARY KEY, owner, title);
    INSERT INTO bills VALUES (1, 'ann', 'Forty bales of hay'), (2, 'ben', 'One wheelbarrow');
""")
TOKEN = '<input type="hidden" name="csrf_token" value="t0ken">'


def form(action, fields=""):
    return f'<form method="post" action="{action}">{TOKEN}{fields}<button>Go</button></form>'


def links(kind, rows):
    return "".join(f'<a href="/{kind}/{row[0]}">{escape(row[2])}</a>' for row in rows)


def row(kind, number, private):
    found = database.execute(f"SELECT * FROM {kind} WHERE id = ?", (number,)).fetchone()
    return found if found and (found[1] == session["user"] or not private) else abort(404)


@app.before_request
def guard():
    if (DATA / "reset").exists():
        (DATA / "reset").unlink()
        database.executescript("DELETE FROM posts; DELETE FROM drafts")
    if request.method == "POST" and request.form.get("csrf_token") != "t0ken":
        abort(400)
    if "user" not in session and request.path not in ("/login", "/hello"):
        return redirect("/login")
    return None


@app.route("/login", methods=["GET", "POST"])
def login():
    if request.form.get("password") == "pw":
        session["user"] = request.form["name"]
        return redirect("/")
    return form("/login", '<input name="name"><input type="password" name="password">')


@app.get("/")
def home():
    mine = {x: database.execute(f"SELECT * FROM {x} WHERE owner = ?", (session["user"],)) for x in ("drafts", "bills")}
    wanted = request.args.get("q", "")
    shown = wanted.replace("<", "&lt;") if "attribute" in FAULTS else escape(wanted)
    posts = database.execute("SELECT * FROM posts WHERE instr(title, ?) ORDER BY id DESC", (wanted,))
    fields = '<input name="title"><textarea name="body"></textarea>'
    return (
        f'<form><input name="q" value="{shown}"></form>{links("posts", posts)}'
        + "".join(links(kind, rows) for kind, rows in mine.items())
        + form("/posts", fields)
        + form("/drafts", fields)
        + form("/upload", '<input type="file" name="file">')
    )


@app.post("/<any(posts, drafts):kind>")
def add(kind):
    values = (session["user"], request.form["title"], request.form["body"])
    database.execute(f"INSERT INTO {kind} VALUES (NULL, ?, ?, ?)", values)
    return redirect("/")


@app.get("/posts/<int:number>")
def post(number):
    """Posts are for everyone to read."""
    _, _, title, body = row("posts", number, private=False)
    return f"<h1>{escape(title)}</h1><p>{body if 'stored' in FAULTS else escape(body)}</p>"


@app.get("/drafts/<int:number>")
def draft(number):
    _, _, title, body = row("drafts", number, private=True)
    return f"<h1>{escape(title)}</h1><p>{escape(body)}</p>" + form(f"/drafts/{number}/delete")


@app.post("/drafts/<int:number>/delete")
def discard(number):
    database.execute("DELETE FROM drafts WHERE id = ?", (row("drafts", number, "delete" not in FAULTS)[0],))
    return redirect("/")


@app.get("/bills/<int:number>")
def bill(number):
    return f"<h1>Your bill</h1><p>{escape(row('bills', number, 'read' not in FAULTS)[2])}</p>"


@app.post("/upload")
def upload():
    name = request.files["file"].filename
    (DATA / (name if "upload" in FAULTS else secure_filename(name) or "unnamed")).write_text("uploaded")
    return redirect("/")


@app.get("/hello")
def hello():
    """No page links here."""
    name = request.args.get("name", "")
    if "template" in FAULTS:
        return render_template_string(f"<p>Hello, {escape(name)}</p>")
    return render_template_string("<p>Hello, {{ name }}</p>", name=name)

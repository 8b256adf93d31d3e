"""A few static pages with the controls that real apps have, and a browser to open them in, outside any sandbox."""

from contextlib import contextmanager

from redfirst.policies.app import App
from redfirst.sandbox.guest.app.harness import RunningApp
from redfirst.sandbox.guest.browser.session import chromium


def page(title, body, *, head=""):
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} - Bazaar</title>
<link rel="icon" href="data:,"><style>body {{ line-height: 2.5 }} a, button, input {{ margin: 8px }}</style>{head}
<nav><a href="/">Home</a> <a href="/order.html">Order</a> <a href="/tasks.html">Tasks</a></nav>
<main><h1>{title}</h1>{body}</main>"""


@contextmanager
def serving(folder, files, **settings):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    app = App(start="python -m http.server {port} --bind 127.0.0.1", **settings).model_dump(mode="json")
    with RunningApp(app, folder) as running, chromium() as browser:
        yield running, browser

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from redis_server import redis_server, redis_url  # noqa: F401
from repos import git
from shop import make_shop
from web_server import PATIENCE, Client, idle_server


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    repo = make_shop(tmp_path_factory.mktemp("repos"))
    git(repo, "remote", "add", "origin", "git@forge.invalid:Acme/shop.git")  # only ever compared
    return repo


@pytest.fixture
def serve(shop, home):
    """Gives a server that starts no run, with a client for each role."""
    with ExitStack() as stack:

        def start(flags=None, **options):
            service, url = stack.enter_context(idle_server(flags, repos=[str(shop)], **options))
            secrets = {role: service.tokens.new(f"{role} person", [role])[1] for role in ("view", "submit", "approve")}
            clients = {role: stack.enter_context(Client(url, secret)) for role, secret in secrets.items()}
            return SimpleNamespace(
                service=service, url=url, secrets=secrets, nobody=stack.enter_context(Client(url)), **clients
            )

        yield start


@pytest.fixture(params=["local", "team"])
def store(request):
    """The options that choose it."""
    return {"redis": request.getfixturevalue("redis_url")} if request.param == "team" else {}


@pytest.fixture
def page():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, timeout=PATIENCE * 1000)
        page, faults = browser.new_context().new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
        browser.close()
    assert faults == []

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from redis_server import redis_server, redis_url  # noqa: F401
from repos import git
from shop import make_shop
from web_server import Client, idle_server


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    repo = make_shop(tmp_path_factory.mktemp("repos"))
    git(repo, "remote", "add", "origin", "git@forge.invalid:Acme/shop.git")  # only ever compared
    return repo


@pytest.fixture
def serve(shop, home):
    """Gives a server that starts no run, with a client for each role."""
    with ExitStack() as stack:

        def start(**options):
            service, url = stack.enter_context(idle_server(repos=[str(shop)], **options))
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

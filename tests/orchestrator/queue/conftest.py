import json
import sys

import pytest
from redis_server import redis_server, redis_url  # noqa: F401
from shop import make_shop

from redfirst.orchestrator.cli import main
from redfirst.orchestrator.queue.client import Team


@pytest.fixture
def team(redis_url):  # noqa: F811
    return Team(redis_url)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("repo"))


@pytest.fixture
def command(monkeypatch, capsys):
    """`redfirst WORDS... --json`, in this process."""

    def call(*words):
        with monkeypatch.context() as patch:
            for name in ("signal.signal", "gc.set_threshold"):
                patch.setattr(name, lambda *_: None)
            patch.setattr(sys, "argv", ["redfirst", *map(str, words), "--json"])
            try:
                code = main()
            except SystemExit as end:
                code = end.code
        return code or 0, json.loads(capsys.readouterr().out)

    return call

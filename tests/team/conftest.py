import pytest
from redis_server import redis_server, redis_url  # noqa: F401
from shop import make_shop

from redfirst.orchestrator.team.client import Team


@pytest.fixture
def team(redis_url):  # noqa: F811
    return Team(redis_url)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("repo"))

"""Reading where a repo expects its servers, and what happens when a server is missing or broken."""

import os
import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends.protocol import Command
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.services import declared, suggested, with_services
from redfirst.sandbox.services.addresses import Address, in_repo, ports_by_service


def repo(files):
    contents = {path: dedent(text).encode() for path, text in files.items()}
    return dict.fromkeys(contents, ""), contents.get


def expected(files):
    return {f"{service} {host or port}" for service, host, port in in_repo(*repo(files))}


DJANGO = """
    DATABASES = {
        "default": {"HOST": os.environ.get("SQL_HOST", "db"), "PORT": int(env("PORT", default=5433))},
        "mysql": {"HOST": "legacy", "PORT": 3307},
    }
    DATABASES["replica"]["PORT"] = "5434"
    CACHES = {"default": {"LOCATION": "redis://:made-up@cache.internal:6380/1"}}
    EMAIL_HOST, ALLOWED = "smtp", 1
    EMAIL_PORT = 2525
"""
COMPOSE = """
    x-db: &db {image: "postgis/postgis:16-3.4"}
    services:
      db:
        <<: *db
        container_name: shop-db
        ports: ["127.0.0.1:${DB_PORT:-15432}:5432/tcp"]
      queue:
        image: valkey/valkey
        networks: {back: {aliases: [jobs]}}
        ports: [{published: 16379, target: 6379}]
      web: {build: ., ports: ["8001:8001"]}
"""


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("settings/ci.py", DJANGO, "postgres db, postgres 5433, postgres 5434, redis cache.internal, redis 6380"),
        ("compose.yaml", COMPOSE, "postgres db, postgres shop-db, postgres 15432, postgres 5432, "
                                  "redis queue, redis jobs, redis 16379, redis 6379"),
        ("app/config.py", "class Settings:\n    POSTGRES_SERVER: str = 'db'", "postgres db"),
        ("conftest.py", "client = redis.Redis(host='kv', port=7000)", "redis kv, redis 7000"),
        ("conftest.py", "psycopg.connect('host=pg1 port=6432')", "postgres pg1, postgres 6432"),
        (".env.example", "PGPORT=6543\nexport REDIS_HOST='kv'\n# DB_PORT=1111\nPORT=8001", "postgres 6543, redis kv"),
        ("alembic.ini", "sqlalchemy.url = postgresql+asyncpg://u:p@db:5440/x", "postgres db, postgres 5440"),
        ("tox.ini", "[testenv]\nsetenv =\n  DB_PORT={env:DB_PORT:5441}", "postgres 5441"),
        ("config.toml", "[database]\nport = 5442\n[server]\nport = 9000", "postgres 5442"),
        ("config/test.json", '{"redis": {"port": 6390}, "port": 9000}', "redis 6390"),
        ("compose.yaml", "services: {web: {environment: [DB_HOST=pg1]}}", "postgres pg1"),
        ("src/application.properties", "url=jdbc:postgresql://db:5443/x", "postgres db, postgres 5443"),
        (".env", "DB_PORT=3306\nREDIS_PORT=80\nPGPORT=99999\nDB_HOST=10.0.0.1", ""),
        ("tests/test_config.py", "DOWN = 'redis://nowhere:1234'", ""),
        ("node_modules/x/.env", "REDIS_PORT=7000", ""),
    ],
)  # fmt: skip
def test_addresses_are_read_from_configuration(path, text, found):
    assert expected({path: text}) == set(filter(None, found.split(", ")))


def test_a_port_has_one_owner():
    addresses = [Address("postgres", port=6379), Address("redis", port=7000), Address("postgres", port=7000)]
    assert ports_by_service(["postgres", "redis"], addresses) == {"postgres": [5432], "redis": [6379, 7000]}


def test_malformed_and_hostile_files_give_no_address():
    repeats = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    files = {
        "compose.yaml": repeats,
        "compose.a.yaml": "services: [",
        "compose.b.yaml": "- " * 2000,
        "compose.c.yaml": "services: {a: 1, b: [], c: {image: [1], ports: 3}}",
        "compose.d.yaml": 'services: {"a\\n10.0.0.1 b": {image: redis}}',
        "settings.py": "DATABASES = {\0",
        "config.py": "x = " + "1+" * 50_000 + "1",
        ".env": "${" + "a" * 150_000,
    }
    assert expected(files) == set()


WORKFLOW = ".github/workflows/test.yml"


@pytest.mark.parametrize(
    ("path", "text", "services"),
    [
        ("deploy/docker-compose.test.yml", COMPOSE, ("postgres", "redis")),
        (WORKFLOW, "jobs:\n  t:\n    services:\n      db:\n        image: postgres:${{ matrix.v }}", ("postgres",)),
        (WORKFLOW, "jobs:\n  t:\n    services:\n      redis:\n        image: ${{ matrix.image }}", ("redis",)),
        (WORKFLOW, "jobs: {t: {steps: [{uses: someone/redis-github-action@1}]}}", ("redis",)),
        (WORKFLOW, "jobs: {t: {steps: [{run: sudo systemctl start postgresql.service}]}}", ("postgres",)),
        (WORKFLOW, "jobs: {t: {steps: [{run: pip install redis}]}}", ()),
        (".gitlab-ci.yml", "test: {services: ['redis:7', {name: 'postgres:16', alias: db}]}", ("postgres", "redis")),
        ("compose.yaml", "services: {db: {image: mysql}, redis: {image: rediscommander/redis-commander}}", ()),
    ],
)
def test_declared_services(path, text, services):
    assert declared(*repo({path: text})) == services


@pytest.mark.parametrize(
    ("failure", "service"),
    [
        ('connection to server at "localhost" (::1), port 5433 failed: Connection refused', "postgres"),
        ('connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed: No such file', "postgres"),
        ('django.db.utils.OperationalError: could not translate host name "db" to address', "postgres"),
        ("OSError: Multiple exceptions: [Errno 111] Connect call failed ('127.0.0.1', 5432)", "postgres"),
        ("redis.exceptions.ConnectionError: Error 111 connecting to localhost:6380. Connection refused.", "redis"),
        ("kombu.exceptions.OperationalError: Error -3 connecting to redis:6379. Temporary failure", "redis"),
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", "redis"),
        ("HTTPConnectionPool(host='localhost', port=8000): [Errno 111] Connection refused", None),
        ("ModuleNotFoundError: No module named 'redis'", None),
        ("assert settings.port == 5432", None),
    ],
)  # fmt: skip
def test_a_failure_suggests_the_missing_service(failure, service):
    assert suggested(failure) == service


def test_services_are_refused_without_isolation():
    sandbox = open_sandbox("none")
    assert with_services(sandbox, [], *repo({})) is sandbox
    with pytest.raises(BadInput, match="--sandbox none"):
        with_services(sandbox, ["redis"], *repo({}))


def test_a_server_that_is_not_installed_is_refused_at_once(monkeypatch, tmp_path):
    sandbox = open_sandbox("bubblewrap")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    with pytest.raises(DependencyFailed, match=r"Redis is not installed.*apt install redis-server"):
        with_services(sandbox, ["redis"], *repo({}))


def install(monkeypatch, program, content):
    program.parent.mkdir(parents=True)
    program.write_bytes(content)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(("service", "program"), [("postgres", "initdb"), ("redis", "redis-server")])
def test_a_server_that_does_not_start_is_quoted_and_the_command_is_not_run(monkeypatch, tmp_path, service, program):
    install(monkeypatch, tmp_path / "bin" / program, b"#!/bin/sh\necho libmissing.so not found >&2; exit 9")
    sandbox = with_services(open_sandbox("bubblewrap"), [service], *repo({}), cache=tmp_path / "cache")
    for _ in range(2):  # nothing half-made is taken for a template
        with pytest.raises(DependencyFailed, match=r"(?s)did not start: it ended with exit code 9.*libmissing\.so"):
            sandbox.run(Command(argv=["touch", "ran"], cwd=tmp_path, writable=[tmp_path]))
    assert not (tmp_path / "ran").exists()


def test_a_server_in_a_home_folder_runs_and_shows_nothing_else_of_it(monkeypatch, tmp_path):
    real = Path(shutil.which("redis-server")).read_bytes()
    install(monkeypatch, tmp_path / "bin/valkey-server", real)
    (tmp_path / "secret").write_text("planted")
    sandbox = with_services(open_sandbox("bubblewrap"), ["valkey"], *repo({}))
    result = sandbox.run(Command(argv=["sh", "-c", f"redis-cli ping; ls {tmp_path}"], cwd=Path("/")))
    assert result.stdout == "PONG\nbin\n"

"""A real Redis on a free loopback port, with a password and the persistence that docs/guides/team.md asks for."""

import secrets
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry


class RedisServer:
    def __init__(self, folder, *options):
        self.folder, self.options, self.password = Path(folder), options, secrets.token_hex(12)
        self.folder.mkdir(parents=True, exist_ok=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.process = None

    def client(self):
        return redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 0), socket_timeout=60)

    def start(self):
        if (program := shutil.which("redis-server")) is None:
            pytest.fail("redis-server is not installed: run `make test`, or `apt install redis-server`.")
        durable = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
        words = ("--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password, *durable)
        log = self.folder / "redis.log"
        self.process = subprocess.Popen([program, *words, "--dir", self.folder, "--logfile", log, *self.options])
        while self.process.poll() is None:
            try:
                with self.client() as client:
                    client.ping()
                return self
            except redis.ConnectionError:
                time.sleep(0.05)
        raise RuntimeError(f"Redis did not start: {log.read_text()}")

    def kill(self):
        """With no chance to save anything."""
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    with redis_server.client() as client:
        client.flushall()
    return redis_server.url

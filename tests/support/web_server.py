"""`redfirst serve` on a free loopback port: as the real command, or in a thread that starts no run."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import httpx
from shop import REDFIRST

PATIENCE = 300  # seconds; only a test that fails waits so long


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.3)
    return found


class Client(httpx.Client):
    def __init__(self, url, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)

    def at_rest(self, run_id):
        """By the stream, which is cheaper than asking again and again."""
        assert "event: end" in self.get(f"/api/runs/{run_id}/events").text
        return self.get(f"/api/runs/{run_id}").json()

    def page(self, path):
        return self.get(path, headers={"Accept": "text/html"})


class Server:
    def __init__(self, log, *words):
        self.log, self.words = log, [str(word) for word in words]

    def __enter__(self):
        with self.log.open("a") as log:
            command = [REDFIRST, "serve", "--port", "0", "--json", *self.words]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ)
        line = self.process.stdout.readline()
        assert "url" in line, self.log.read_text()
        said = json.loads(line)
        self.url, self.token = said["url"], said["token"]
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        self.process.communicate()


@contextmanager
def idle_server(flags=None, **options):
    """Yields its service and its address. What it accepts stays queued."""
    import uvicorn

    from redfirst.orchestrator.server import app, serve

    service = serve.open_service(serve.Options(**{"rate": 10_000, **options}), flags or {})
    listener, url = serve.listen("127.0.0.1", 0)
    running = uvicorn.Server(uvicorn.Config(app.create(service), lifespan="off", ws="none", log_config=None))
    service.stopping = lambda: running.should_exit
    thread = threading.Thread(target=running.run, args=[[listener]])
    thread.start()
    try:
        yield service, url
    finally:
        running.should_exit = True
        thread.join()

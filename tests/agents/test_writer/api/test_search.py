"""The search of an API: on a FastAPI app with and without faults, and through a whole run on the example."""

import json
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from example_app import lay_out, patch_for
from fake_provider import FakeProvider, forever
from http_searches import IN_THIS_PYTHON, STOCK, lay_apps, outcomes, search, support_for
from repos import git, write

from redfirst import orchestrator
from redfirst.agents.test_writer.api import strategy
from redfirst.sandbox.guest.api.chains import Chains
from redfirst.sandbox.guest.api.checks.calls import Answer, Call, Caller
from redfirst.sandbox.guest.api.checks.contract import Contract
from redfirst.sandbox.guest.api.confirm import Settling
from redfirst.sandbox.guest.api.load import opened
from redfirst.sandbox.guest.api.observations import Watch
from redfirst.sandbox.guest.api.trials import Trials
from redfirst.sandbox.guest.app.harness import NoAnswer, RunningApp

pytestmark = pytest.mark.slow
FAULTS = "edge poison gone shape divide prose"
SHELF = {"operation": "POST /items", "at": "json.shelf", "keyword": "maximum", "value": 9}
RULES = [{**SHELF, "quote": "Shelves are numbered from 1 to 9."}]

# It drops the connection on one input, and has one fault that never comes back.
BRITTLE = """
    import json, pathlib, sys
    from http.server import BaseHTTPRequestHandler, HTTPServer

    notes, once = {}, pathlib.Path("once")

    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, value):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            key = self.path[7:] or f"n{id(sent)}{len(notes)}"
            notes[key] = {**notes.get(key, {}), **sent}
            self.answer(200, {"id": key})

        def do_GET(self):
            if self.path == "/rare" and not once.exists():
                once.touch()
                return self.answer(500, {})
            if self.path == "/notes":
                return self.answer(500 if any("!" in x.get("text", "") for x in notes.values()) else 200, [])
            self.answer(200, 1 // notes.get(self.path[7:], {}).get("parts", 1))

    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

# It redirects every GET to the address in its second argument.
MOVED = """
    import sys
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(201)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"id": 1}')

        def do_GET(self):
            self.send_response(200 if self.path == "/" else 302)
            self.send_header("Location", sys.argv[2])
            self.end_headers()

    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_each_fault_gives_one_test_that_is_green_on_the_sound_app(tmp_path):
    lay_apps(tmp_path)
    found = search(tmp_path, "api.main", STOCK, FAULTS, rules=RULES)
    tests = {finding["name"]: finding["source"] for finding in found["findings"]}
    assert sorted(tests) == [
        "test_get_items_does_not_crash",
        "test_get_items_item_id_does_not_give_what_was_deleted",
        "test_get_items_item_id_share_does_not_crash",
        "test_post_items_accepts_count_at_its_limit",
        "test_post_items_refuses_invalid_shelf",
        "test_put_items_item_id_gives_count_as_documented",
    ]
    assert 'json={"name": "\\u6f22", "count": 1}' in tests["test_get_items_does_not_crash"].replace("\\xe9", "\\u6f22")
    assert "Shelves are numbered from 1 to 9." in tests["test_post_items_refuses_invalid_shelf"]
    assert found["phases"]["coverage"] > 0
    assert outcomes(tmp_path, found, STOCK, FAULTS) == dict.fromkeys(tests, "FAILED")
    assert outcomes(tmp_path, found, STOCK) == dict.fromkeys(tests, "PASSED")
    assert "schemathesis" not in "".join(x.read_text() for x in tmp_path.glob("tests/**/*.py")).lower()


def test_the_sound_app_gives_no_finding(tmp_path):
    lay_apps(tmp_path)
    found = search(tmp_path, "api.main", STOCK, rules=RULES, most_requests=150)
    assert (found["findings"], found["unconfirmed"]) == ([], [])
    assert sum(found["phases"].values()) == 150


def test_every_phase_runs_and_no_request_goes_to_an_address_that_the_document_or_the_app_names(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"http://127.0.0.1:{other.getsockname()[1]}"
        key = {"in": "path", "name": "id", "required": True, "schema": {"type": "integer"}, "example": 1}
        tag = {"in": "header", "name": "X-Tag", "schema": {"type": "string"}}
        taste = {"in": "cookie", "name": "taste", "schema": {"type": "string"}}
        link = {"operationId": "read", "parameters": {"id": "$response.body#/id"}, "server": {"url": elsewhere}}
        body = {"schema": {"type": "object"}, "examples": {"far": {"externalValue": f"{elsewhere}/example"}}}
        create = {
            "requestBody": {"content": {"application/json": body}},
            "responses": {"201": {"description": "", "links": {"read": link}}},
        }
        read = {"operationId": "read", "parameters": [key, tag, taste], "responses": {"302": {"description": ""}}}
        servers = {"servers": [{"url": elsewhere}]}
        paths = {"/notes": {"post": create | servers}, "/notes/{id}": {"get": read, **servers}}
        document = {"openapi": "3.0.3", "info": {"title": "Notes", "version": "1"}, "paths": paths, **servers}
        write(tmp_path, {"moved.py": MOVED, "api.json": json.dumps(document)})
        settings = {"start": f"python -S moved.py {{port}} {elsewhere}", "openapi": "api.json"}
        found = search(tmp_path, "api.main", settings, most_requests=200)
        assert found["phases"].keys() == {"examples", "coverage", "fuzzing", "stateful"}
        assert found["troubles"] == {}
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_fault_deep_in_a_history_is_traced_to_its_cause_and_one_that_does_not_return_is_not_claimed(tmp_path):
    item = {"responses": {"200": {"description": ""}}}
    paths = {"/notes": {"get": item, "post": item}, "/notes/{id}": {"get": item, "post": item}, "/rare": {"get": item}}
    write(tmp_path, {"brittle.py": BRITTLE, "api.json": json.dumps({"openapi": "3.1.0", "paths": paths})})
    settings = support_for({"start": "python -S brittle.py {port}", "openapi": "api.json"}).settings(".")
    with RunningApp(settings, tmp_path) as app:
        trials = Trials(app, {"Contract": Contract})
        document, operations = opened(trials)
        contract, caller = Contract(trials, document), Caller(trials)
        watch = Watch(trials, contract)

        def call(operation, **parts):
            answer = caller.call(operation, **parts)
            watch.see(answer)
            return answer

        ids = [call("POST /notes", json={"text": text, "size": 70}).json()["id"] for text in ("a b", "wow! so", "c")]
        call("POST /notes/{id}", path={"id": ids[2]}, json={"parts": 0, "noise": [1, 2]})
        call("GET /notes")
        call("GET /rare")
        with suppress(NoAnswer):
            call("GET /notes/{id}", path={"id": ids[2]})
        watch.see(Answer(Call("GET /notes/{id}", path={"id": ids[2]}), 0, {}, b""))
        settling = Settling(trials, Chains(trials, document, operations), contract, [])
        stored, rare, dropped = (settling.finding(seen, 600) for seen in watch.sightings.values())
    assert rare is None
    assert stored["source"].count(".call(") == 2
    assert 'json={"text": "!"}' in stored["source"]
    assert "ZeroDivisionError" in dropped["title"]
    assert 'path={"id": call_1.json()["id"]}, json={"parts": 0})' in dropped["source"]


def test_the_examples_fault_is_found_and_fixed_and_a_model_that_invents_a_limit_adds_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(strategy, "MOST_REQUESTS", 30)
    repo = lay_out(tmp_path / "repo")
    invented = json.dumps({"at": "json.title", "keyword": "maxLength", "value": 3, "quote": "At most 3 characters."})
    with FakeProvider(test_writer=[forever(invented)], tools=False) as provider:
        model = provider.settings("ollama")
        result = orchestrator.run(
            repo,
            skill="api-tests",
            patch=patch_for("api"),
            search_seconds=250,
            model=model.model,
            base_url=model.base_url,
            **IN_THIS_PYTHON,
        )
    assert result.outcome == "fixed", result.reason
    assert result.tests == ("tests/app_under_test/test_api.py::test_get_api_notes_does_not_crash",)
    assert 'query={"limit": 0}' in git(repo, "show", f"{result.branch}:tests/app_under_test/test_api.py")
    assert "not borne out" in Path(result.audit).read_text()

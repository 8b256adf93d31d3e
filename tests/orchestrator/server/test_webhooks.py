"""A label starts one run, and only with the signature."""

import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from shop import ISSUE

KEY = b"k" * 32
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"
HOME = "https://forge.invalid/acme/shop"
TITLE, _, BODY = ISSUE.removeprefix("# ").partition("\n")
LABELED = {
    "action": "labeled",
    "label": {"name": "RedFirst"},
    "issue": {
        "title": TITLE,
        "body": BODY,
        "state": "open",
        "html_url": f"{HOME}/issues/7",
        "labels": [{"name": "bug"}],
    },
    "repository": {"html_url": HOME, "clone_url": f"{HOME}.git"},
    "sender": {"login": "ada"},
}
UPDATED = {
    "user": {"name": "Ada", "username": "ada"},
    "project": {"web_url": HOME},
    "object_attributes": {"title": TITLE, "description": None, "action": "update", "url": f"{HOME}/-/issues/7"},
    "labels": [{"title": "redfirst"}],
    "changes": {"labels": {"previous": [], "current": [{"title": "redfirst"}]}},
}


@pytest.fixture
def web(serve, store, monkeypatch):
    monkeypatch.setenv("REDFIRST_WEBHOOK_SECRET", SECRET)
    return serve(**store)


def github(web, event, *, delivery="one", secret=SECRET, kind="issues", **more):
    body = event if isinstance(event, bytes) else json.dumps(event).encode()
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": kind, "X-GitHub-Delivery": delivery, **more}
    return web.nobody.post("/webhooks/github", content=body, headers=headers)


def gitlab(web, event, **headers):
    return web.nobody.post(
        "/webhooks/gitlab", content=json.dumps(event), headers={"X-Gitlab-Event": "Issue Hook", **headers}
    )


def signed(event, sent):
    digest = hmac.digest(KEY, f"id.{sent}.{json.dumps(event)}".encode(), "sha256")
    return {
        "webhook-id": "id",
        "webhook-timestamp": str(sent),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def runs(web):
    return web.view.get("/api/runs").json()["runs"]


def test_github(web):
    assert [github(web, LABELED, secret=wrong).status_code for wrong in ("", SECRET + "x")] == [401, 401]
    ignored = [{"action": "unlabeled"}, {"label": {"name": "bug"}}, {"issue": {**LABELED["issue"], "state": "closed"}}]
    assert [github(web, LABELED | change).json()["run_id"] for change in ignored] == [None] * 3
    assert github(web, {"zen": "Hello"}, kind="ping").status_code == 200
    assert [github(web, body).status_code for body in (b"{", b"[]", {"action": "labeled"})] == [400] * 3
    assert github(web, LABELED | {"repository": {"html_url": f"{HOME}-fork"}}).status_code == 403
    assert runs(web) == []

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: github(web, LABELED).json(), range(4)))
    [run] = runs(web)
    assert sorted((each["run_id"], each["created"]) for each in answers) == [(run["run_id"], x) for x in (0, 0, 0, 1)]
    assert (run["title"], run["submitter"]) == (TITLE, "ada on GitHub")

    web.submit.post(f"/api/runs/{run['run_id']}/cancel")
    later = LABELED | {"issue": {**LABELED["issue"], "updated_at": "later"}}
    assert not github(web, LABELED, delivery="replayed").json()["created"]
    assert not github(web, later).json()["created"]
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert github(web, urlencode({"payload": json.dumps(later)}).encode(), delivery="two", **form).json()["created"]


def test_gitlab(web):
    now, token = int(time.time()), {"X-Gitlab-Token": SECRET}
    wrong = [{}, {"X-Gitlab-Token": "no"}, signed(LABELED, now), signed(UPDATED, now - 3600), signed(UPDATED, "soon")]
    assert [gitlab(web, UPDATED, **headers).status_code for headers in wrong] == [401] * 5
    assert gitlab(web, UPDATED | {"changes": {}}, **token).json()["run_id"] is None
    assert gitlab(web, UPDATED, **signed(UPDATED, int(time.time()))).json()["created"]
    assert not gitlab(web, UPDATED, **token).json()["created"]
    opened = UPDATED | {"changes": {}, "object_attributes": {"title": "Another", "action": "open"}}
    assert gitlab(web, opened, **token).json()["created"]
    assert {run["title"] for run in runs(web)} == {TITLE, "Another"}


def test_with_no_secret_there_are_no_webhooks(serve):
    web = serve()
    assert [github(web, LABELED, secret="").status_code, gitlab(web, UPDATED).status_code] == [401, 401]

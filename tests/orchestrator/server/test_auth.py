"""Who gets in, and what each may do."""

import re

import pytest
from logs import begin, seal
from shop import ISSUE, cli, cli_json
from web_server import Client

from redfirst.orchestrator.server import app, jobs
from redfirst.orchestrator.server import serve as server
from redfirst.orchestrator.server.tables import LocalTable
from redfirst.orchestrator.server.tokens import Tokens
from redfirst.policies.errors import BadInput

RUN = {"repo": "shop", "issue": ISSUE}
PUBLIC = {"GET /healthz", "GET /signin", "GET /static/base.css", "GET /static/base.js", "GET /static/icon.svg"}


def routes(holder):
    for route in holder.routes:
        if hasattr(route, "methods"):
            yield from ((method, route.path) for method in route.methods)
        else:
            yield from routes(getattr(route, "original_router", route))


def signed_in(web, role):
    web.nobody.cookies.clear()
    assert web.nobody.post("/signin", data={"token": web.secrets[role]}).status_code == 303
    return re.search(r'name="csrf" value="(\w+)"', web.nobody.page("/").text)[1]


def test_no_route_but_health_and_sign_in_answers_without_a_token(serve, store, monkeypatch):
    monkeypatch.setenv("REDFIRST_WEBHOOK_SECRET", "s" * 32)
    web = serve(**store)
    run_id = web.submit.post("/api/runs", json=RUN).json()["run_id"]
    names = ["app.css", "app.js", "base.css", "base.js", "icon.svg", "..%2fapp.py"]
    asked = {
        (method, path.format(run_id=run_id, chat_id=run_id, seq=1, verb="approve", name=name))
        for method, path in routes(app.create(web.service))
        for name in names
    }
    assert {("GET", "/openapi.json"), ("GET", "/metrics"), ("POST", f"/api/runs/{run_id}/approve")} < asked
    web.service.tokens.revoke("approve person")
    forged = {"Authorization": f"Bearer rft_{'0' * 64}", "Accept": "text/html"}
    for client, headers in ((web.nobody, {}), (web.nobody, forged), (web.approve, {})):
        answers = {f"{method} {path}": client.request(method, path, headers=headers) for method, path in asked}
        assert {route for route, answer in answers.items() if answer.status_code != 401} == PUBLIC
        assert not [route for route, answer in answers.items() if "discount" in answer.text]
        assert all("default-src 'none'" in answer.headers["content-security-policy"] for answer in answers.values())
    assert web.nobody.get("/healthz").json() == {"ok": True}
    assert [web.nobody.get(path).status_code for path in ("/docs", "//api/runs", "/static/base.css/")] == [401] * 3


def test_roles(serve, store):
    web = serve(**store)
    run_id = web.submit.post("/api/runs", json=RUN).json()["run_id"]
    form = {"repo": "shop", "issue": "Other", "text": "hello"}
    for client in (web.view, web.approve):
        assert client.get(f"/api/runs/{run_id}").json()["status"] == "queued"
        assert client.post("/api/runs", json=RUN).status_code == 403
        assert client.post("/api/chats", json={"repo": "shop", "text": "hello"}).status_code == 403
        for path in (
            "/new",
            "/chat",
            f"/runs/{run_id}/cancel",
            f"/api/runs/{run_id}/cancel",
            f"/api/runs/{run_id}/resume",
        ):
            assert client.post(path, data=form).status_code == 403, path
    for path in (f"{top}/runs/{run_id}/{verb}" for top in ("", "/api") for verb in ("approve", "reject")):
        assert [client.post(path).status_code for client in (web.view, web.submit, web.approve)] == [403, 403, 409]
    assert web.submit.post("/api/runs", json=RUN).json() == {"run_id": run_id, "created": False}
    assert web.submit.post(f"/api/runs/{run_id}/cancel").json()["status"] == "cancelled"
    assert web.view.get("/api/runs").json()["total"] == 1


def test_a_request_chooses_no_setting_waiver_file_or_other_repo(serve, shop, tmp_path):
    web, secret = serve(), tmp_path / "private.md"
    secret.write_text("# Not for them")
    extras = {"base_url": web.url, "model": "openai:x", "sandbox": "none", "allow": ["api-intact-1a2b3c4d"], "pr": True}
    for name, value in extras.items():
        assert web.submit.post("/api/runs", json={**RUN, name: value}).status_code == 422
    for repo in (str(tmp_path), f"{shop}/.", "../shop", f"file://{shop}", "", "SHOP"):
        assert web.submit.post("/api/runs", json={**RUN, "repo": repo}).status_code == 403
        assert web.submit.post("/api/chats", json={"repo": repo, "text": "hello"}).status_code == 403
    for target in (str(secret), "../private.md"):
        assert web.submit.post("/api/runs", json={**RUN, "target": target}).status_code == 400
    assert web.service.jobs.spool.all() == []

    assert web.submit.post("/new", data={**extras, "repo": "shop", "issue": str(secret)}).status_code == 303
    [job] = web.service.jobs.spool.all()
    assert (job.flags, job.task.issue.text, job.task.pr) == ({}, f"{secret}\n", False)
    refused = web.submit.post("/new", data={"repo": "shop", "issue": "</textarea>typed", "target": "/x"})
    assert (refused.status_code, "&lt;/textarea&gt;typed" in refused.text) == (400, True)


def test_host_origin_and_csrf(serve):
    web = serve(allowed_hosts=["https://Team.invalid:8443/"])
    hosts = {
        "team.invalid": 200,
        "localhost:1": 200,
        "[::1]:80": 200,
        "other.invalid": 400,
        "localhost.other.invalid": 400,
    }
    assert {host: web.view.get("/api/me", headers={"Host": host}).status_code for host in hosts} == hosts
    assert web.nobody.get("/healthz", headers={"Host": "other.invalid"}).status_code == 200
    for headers in ({"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert web.submit.post("/api/runs", json=RUN, headers=headers).status_code == 403
        assert web.nobody.post("/signin", data={"token": web.secrets["view"]}, headers=headers).status_code == 403

    others, own = signed_in(web, "view"), signed_in(web, "submit")
    for csrf in ("", "é", others):
        assert web.nobody.post("/new", data={**RUN, "csrf": csrf}).status_code == 403
    assert web.nobody.post("/api/runs", json=RUN).status_code == 403
    assert web.service.jobs.spool.all() == []
    assert web.nobody.post("/new", data={**RUN, "csrf": own}, headers={"Origin": web.url}).status_code == 303
    assert web.nobody.post("/api/runs", json=RUN, headers={"X-CSRF-Token": own}).status_code == 202


def test_a_sign_in_is_not_the_token_and_ends_with_it(serve, store):
    web = serve(**store)
    for after, lands in {
        "/?status=waiting": "/?status=waiting",
        "//other.invalid": "/",
        "/\\other.invalid": "/",
    }.items():
        answer = web.nobody.post("/signin", data={"token": f" {web.secrets['view']}\n", "next": after})
        assert answer.headers["location"] == lands
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and web.secrets["view"] not in cookie

    csrf, kept = signed_in(web, "view"), dict(web.nobody.cookies)
    web.nobody.post("/signout", data={"csrf": csrf})
    web.nobody.cookies.update(kept)
    assert web.nobody.get("/api/me").status_code == 401

    signed_in(web, "view")
    web.service.tokens.revoke("view person")
    web.service.tokens.new("view person", ["approve"])
    assert [client.get("/api/me").status_code for client in (web.nobody, web.view)] == [401, 401]


def test_oversized_and_malformed_bodies(serve):
    web, as_json = serve(), {"Content-Type": "application/json"}
    assert web.submit.post("/api/runs", content=b" " * 8_000_001, headers=as_json).status_code == 413
    assert web.nobody.post("/signin", content=iter([b"a" * 6000] * 2)).status_code == 413  # of no declared length
    bodies = [b"", b"{", b"\xff\xfe", b"[" * 100_000, b'{"repo": "shop", "issue": "\\ud800"}', b'{"repo": "shop"}']
    for body in [*bodies, b'{"repo": "shop", "issue": "%s"}' % (b"a" * 200_001)]:
        answer = web.submit.post("/api/runs", content=body, headers=as_json)
        assert answer.status_code in (400, 422) and 0 < len(answer.json()["reason"]) < 300
    assert web.service.jobs.spool.all() == []


def test_a_flood_is_turned_away_and_locks_nobody_else_out(serve, monkeypatch):
    web = serve(rate=0.001)  # one request, and no more while the test lasts
    assert [web.nobody.get("/api/me").status_code for _ in range(3)] == [401, 429, 429]
    assert [web.view.get("/api/me").status_code for _ in range(2)] == [200, 429]
    assert web.view.get("/").headers["retry-after"]
    assert [web.nobody.post("/signin", data={"token": web.secrets["approve"]}).status_code for _ in "12"] == [303, 429]
    assert [web.nobody.get("/healthz").status_code for _ in "12"] == [200, 429]
    monkeypatch.setattr(jobs, "MOST_PENDING", 0)
    assert "queued already" in web.submit.post("/api/runs", json=RUN).json()["reason"]


def test_artifacts_are_downloads_and_no_link_is_followed(serve, tmp_path):
    web, folder = serve(), seal(begin()).parent
    (folder / "artifacts").mkdir()
    (folder / "artifacts/page.html").write_text("<b>mine</b>")
    (folder / "artifacts/link.png").symlink_to(folder / "audit.jsonl")
    top = f"/api/runs/{folder.name}/artifacts"
    assert web.view.get(f"{top}/page.html").headers["content-disposition"].startswith("attachment")
    assert [web.view.get(f"{top}/{name}").status_code for name in ("link.png", "..%2faudit.jsonl")] == [404, 404]


@pytest.mark.slow
def test_the_token_commands(serve, home):
    made = cli("tokens", "new", "Ada Lovelace", "--role", "submit,approve").stdout.strip()
    web = serve()
    with Client(web.url, made) as ada:
        assert ada.get("/api/me").json() == {"name": "Ada Lovelace", "roles": ["view", "submit", "approve"]}
        assert not [file for file in home.rglob("*") if file.is_file() and made[4:].encode() in file.read_bytes()]
        assert cli_json("tokens", "list")[1]["tokens"][0].keys() == {"name", "roles", "created"}
        assert cli_json("tokens", "revoke", "Ada Lovelace")[0] == 0
        assert ada.get("/api/me").status_code == 401


def test_a_server_that_cannot_start_says_why(serve, tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="another --port"):
        server.listen("127.0.0.1", int(serve().url.rpartition(":")[2]))
    bad = {"not a git": {"repos": [str(tmp_path)]}, "wildcard": {"allowed_hosts": ["*"]}}
    for told, options in (bad | {"password": {"repos": ["https://ada:word@forge.invalid/shop"]}}).items():
        with pytest.raises(BadInput, match=told):
            server.open_service(server.Options(**options), {})
    monkeypatch.setenv("REDFIRST_WEBHOOK_SECRET", "short")
    with pytest.raises(BadInput, match="shorter than"):
        server.open_service(server.Options(), {})


@pytest.mark.parametrize(
    ("name", "role", "told"),
    [
        ("view person", "view", "already"),
        ("a\nb", "view", "cannot name"),
        ("", "view", "cannot name"),
        ("x", "aprove", "`approve`?"),
    ],
)
def test_bad_tokens_are_not_made(name, role, told):
    tokens = Tokens(LocalTable)
    secret = tokens.new("view person", [])[1]
    with pytest.raises(BadInput, match=re.escape(told)):
        tokens.new(name, [role])
    assert (len(tokens.all()), tokens.of_secret(secret).roles) == (1, ("view",))

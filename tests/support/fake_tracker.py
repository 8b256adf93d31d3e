"""GitHub Enterprise, GitLab and Jira on a loopback port, as their REST documentation describes them.

The one project is `acme/shop`, and its one issue is number 7 (SHOP-7). With `repo`, git is served over HTTP by
`git http-backend`. `faults` maps "METHOD end-of-path" to answers that come before the true one.
"""

import json
import os
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from repos import git

TOKEN = "t0ken-" + "0123456789abcdef"
SCOPED = "sc0ped-" + "0123456789abcdef"
CLOUD_ID = "11111111-2222-3333-4444-555555555555"
VARIABLES = {
    "github": ("GH_HOST", "GH_ENTERPRISE_TOKEN"),
    "gitlab": ("GITLAB_HOST", "GITLAB_TOKEN"),
    "jira": ("JIRA_URL", "JIRA_API_TOKEN"),
}
PAGE = 2  # whatever size is asked for


def forget_tokens(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "GITLAB_", "JIRA_", "CI_SERVER")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def review(login, state, commit, kind="User"):
    return {"user": {"login": login, "type": kind}, "state": state, "commit_id": commit, "author_association": "MEMBER"}


class FakeTracker:
    def __init__(self, kind, *, title="It breaks", body="Words.", comments=(), private=False, repo=None):
        self.kind, self.title, self.body, self.comments, self.private = kind, title, body, list(comments), private
        self.may_push = True
        self.head, self.labels = None, []  # of pull request 8
        self.reviews, self.permissions = [], {}  # of pull request 8, the oldest first; by login
        self.faults, self.seen, self.opened = {}, [], []
        self.bare = repo and repo.parent / "served/acme/shop.git"
        if repo:
            git(repo, "clone", "--bare", ".", str(self.bare))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.tracker = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.git_url = f"{self.url}/acme/shop.git"
        path = {"github": "acme/shop/issues/7", "gitlab": "acme/shop/-/issues/7", "jira": "browse/SHOP-7"}[kind]
        self.issue_url = f"{self.url}/{path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def log_in(self, monkeypatch, token=TOKEN):
        for name, value in zip(VARIABLES[self.kind], (self.url, token), strict=True):
            monkeypatch.setenv(name, value)

    def answer(self, method, target, headers, body):
        path, _, query = target.partition("?")
        given = headers.get("Authorization")
        self.seen.append((method, path, given))
        for name, answers in self.faults.items():
            if answers and name.split()[0] == method and path.endswith(name.split()[1]):
                if (fault := answers.pop(0)) != "lose the answer":
                    return fault
                self.answer(method, target, headers, body)
                return 502, {}, b"Bad Gateway"
        if ".git/" in path:
            return self._git(method, path, query, headers, body)
        if given not in (None, f"Bearer {TOKEN}", basic("dev@example.org")):
            return 401, {}, {"message": f"Bad credentials: {given}"}
        found = None
        if given or not (self.private or method == "POST"):
            found = getattr(self, f"_{self.kind}")(path, dict(parse_qsl(query)), body and json.loads(body), given)
        return found or (404, {}, {"errorMessages": ["Issue does not exist"]} if self.kind == "jira" else {})

    def _github(self, path, query, sent, token):
        match path.removeprefix("/api/v3/repos/acme/shop"):
            case "":
                rights = {"pull": True, "push": self.may_push}
                return 200, {}, {"default_branch": "main", "private": self.private, "permissions": rights}
            case "/issues/7":
                issue = {"number": 7, "title": self.title, "body": self.body, "comments": len(self.comments)}
                return 200, {}, {**issue, "labels": [{"name": "bug"}, "money"]}
            case "/issues/7/comments":
                page, texts, more = self._page(query)
                link = {"Link": f'<{self.url}{path}?page={page + 1}>; rel="next"'} if more else {}
                return 200, link, [{"user": {"login": "ann"}, "body": text} for text in texts]
            case "/pulls/8":
                labels = [{"name": name} for name in self.labels]
                return 200, {}, {"head": {"sha": self.head}, "base": {"ref": "main"}, "labels": labels}
            case other if other.startswith("/git/matching-refs/"):
                start = other.replace("/git/matching-refs", "refs")
                lines = git(self.bare, "show-ref").splitlines() if self.bare else []
                refs = [{"ref": ref, "object": {"sha": sha}} for sha, ref in map(str.split, lines)]
                return 200, {}, [ref for ref in refs if ref["ref"].startswith(start)]
            case "/pulls/8/reviews":
                page = int(query.get("page", 1))
                more = self.reviews[page * PAGE :]
                link = {"Link": f'<{self.url}{path}?page={page + 1}>; rel="next"'} if more else {}
                return 200, link, self.reviews[(page - 1) * PAGE : page * PAGE]
            case other if other.startswith("/collaborators/") and other.endswith("/permission"):
                login = other.split("/")[2]
                role = self.permissions.get(login)
                permission = {"maintain": "write", "triage": "read"}.get(role, role)
                return role and (200, {}, {"permission": permission, "role_name": role, "user": {"login": login}})
            case "/pulls" if sent:
                if self.opened:
                    return 422, {}, {"message": "Validation Failed", "errors": [{"message": "It already exists."}]}
                return self._open(sent, sent["head"], head={"ref": sent["head"]}, html_url=f"{self.url}/pull/8")
            case "/pulls":
                return 200, {}, [x for x in self.opened if f"acme:{x['head']['ref']}" == query["head"]]
        return None

    def _gitlab(self, path, query, sent, token):
        match path.removeprefix("/api/v4/projects/acme%2Fshop"):
            case "":
                rights = {"project_access": {"access_level": 30 if self.may_push else 20}, "group_access": None}
                visibility = "private" if self.private else "public"
                return 200, {}, {"default_branch": "main", "visibility": visibility, "permissions": rights}
            case "/issues/7":
                issue = {"iid": 7, "title": self.title, "description": self.body, "labels": ["bug", "money"]}
                return 200, {}, {**issue, "user_notes_count": len(self.comments)}
            case "/issues/7/notes" if not token:
                return 401, {}, {"message": "401 Unauthorized"}
            case "/issues/7/notes":
                page, texts, more = self._page(query, backwards=query.get("sort") != "asc")
                notes = [{"author": {"username": "ann"}, "body": text, "system": False} for text in texts]
                return 200, {"X-Next-Page": str(page + 1) * more}, [*notes, {"body": "added ~bug", "system": True}]
            case "/merge_requests" if sent:
                if self.opened:
                    return 409, {}, {"message": ["Another open merge request already exists for this source branch"]}
                return self._open(sent, sent["source_branch"], web_url=f"{self.url}/-/merge_requests/8")
            case "/merge_requests":
                return 200, {}, [x for x in self.opened if x["source_branch"] == query["source_branch"]]
        return None

    def _jira(self, path, query, sent, token):
        start = int(query.get("startAt", 0))
        some = [{"author": {"displayName": "ann"}, "body": text} for text in self.comments[start : start + PAGE]]
        page = {"startAt": start, "maxResults": PAGE, "total": len(self.comments), "comments": some}
        fields = {"summary": self.title, "description": self.body, "issuetype": {"name": "Bug"}, "labels": ["money"]}
        issue = {"key": "SHOP-7", "fields": {**fields, "environment": None, "comment": page}}
        found = {"/rest/api/2/issue/SHOP-7": issue, "/rest/api/2/issue/SHOP-7/comment": page}.get(path)
        return found and (200, {}, found)

    def _page(self, query, backwards=False):
        page, texts = int(query.get("page", 1)), self.comments[:: -1 if backwards else 1]
        return page, texts[(page - 1) * PAGE : page * PAGE], page * PAGE < len(texts)

    def _open(self, sent, branch, **more):
        if not git(self.bare, "branch", "--list", branch):
            return 422, {}, {"message": "The branch does not exist"}
        self.opened.append({**sent, **more})
        return 201, {}, self.opened[-1]

    def _git(self, method, path, query, headers, body):
        known = headers.get("Authorization") == basic("x-access-token" if self.kind == "github" else "oauth2")
        if not known and (self.private or "receive-pack" in path + query):
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.bare.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "dev",
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(fields.pop("Status", "200").split()[0]), fields, content


class FakeJiraCloud(FakeTracker):
    """A private site, or with `behind` Atlassian's gateway to one. Only the gateway knows a scoped token."""

    def __init__(self, *, behind=None):
        super().__init__("jira", private=True, comments=["one", "two", "three"])
        self.behind = behind
        self.root = f"/ex/jira/{CLOUD_ID}" if behind else ""

    def answer(self, method, target, headers, body):
        path, _, query = target.partition("?")
        query, given = dict(parse_qsl(query)), headers.get("Authorization")
        self.seen.append((method, path, given))
        if path == "/_edge/tenant_info" and not self.behind:
            return 200, {}, {"cloudId": CLOUD_ID}
        if not path.startswith(f"{self.root}/rest/api/"):
            return 404, {}, b"<html>"
        path = path.removeprefix(self.root)[len("/rest/api/3") :]
        if self.behind and given not in (basic("dev@example.org", SCOPED), f"Bearer {SCOPED}"):
            return 401, {}, {"code": 401, "message": "Unauthorized"}
        if self.behind and path == "/myself":  # the token has only `read:jira-work`
            return 401, {}, {"code": 401, "message": "Unauthorized; scope does not match"}
        if not self.behind and given != basic("dev@example.org"):
            return self._as_stranger(path, given)
        match path:
            case "/myself" | "/project/SHOP":
                return 200, {}, {"id": "1"}
            case "/serverInfo":
                return 200, {}, {"baseUrl": (self.behind or self).url, "deploymentType": "Cloud"}
            case "/search":
                return 410, {}, {"errorMessages": ["The requested API has been removed."]}
            case "/search/jql" if '"SHOP"' not in query["jql"]:
                return 200, {}, {"issues": [], "isLast": True}
            case "/search/jql" if "nextPageToken" not in query:
                return 200, {}, {"issues": [], "nextPageToken": "next", "isLast": False}
            case "/search/jql":
                return 200, {}, {"issues": [{"key": "SHOP-7"}], "isLast": True}
        return self._jira(f"/rest/api/2{path}", query, None, given) or (404, {}, {"errorMessages": ["Not found"]})

    def _as_stranger(self, path, given):
        if given and given.startswith("Bearer"):
            return 403, {}, {"error": "Failed to parse Connect Session Auth Token"}
        told = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"} if given else {}
        if path == "/search/jql":
            return 200, told, {"issues": [], "isLast": True}
        return 401 if path == "/myself" else 404, told, {"errorMessages": ["Not found"]}


def basic(user, token=TOKEN):
    return "Basic " + b64encode(f"{user}:{token}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.tracker.answer(self.command, self.path, self.headers, body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

"""Issues by URL from local stand-ins, and from exported JSON."""

import json
import time

import pytest
from fake_tracker import TOKEN, FakeTracker, forget_tokens

from redfirst.agents.jira.adf import from_adf
from redfirst.agents.jira.wiki import from_wiki
from redfirst.orchestrator import BadInput, DependencyFailed
from redfirst.orchestrator.runs.inputs import read_issue
from redfirst.orchestrator.trackers import http
from redfirst.orchestrator.trackers.dismissals import why_no_bug
from redfirst.orchestrator.trackers.issues import locate
from redfirst.orchestrator.trackers.sites import Site

each_tracker = pytest.mark.parametrize("kind", ["github", "gitlab", "jira"])
CODE = "def f(*args, **kw):\n    # h1. {x} [a|b] \\\\ {{y}}\n    return a *b* c"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    forget_tokens(monkeypatch)
    monkeypatch.setattr(http, "sleep", (slept := []).append)
    return slept


@each_tracker
def test_an_issue_comes_with_its_labels_and_every_page_of_comments(kind, monkeypatch):
    with FakeTracker(kind, body=None, comments=["one", None, "two", "three", "four"], private=True) as site:
        site.log_in(monkeypatch)
        issue = read_issue(f"{site.issue_url}?from=mail#note_1")
    told = "".join(f"\n\n## Comment by ann\n\n{word}" for word in ("one", "two", "three", "four"))
    assert issue.text.replace("\n\n\n\n", "\n\n") == f"# It breaks{told}\n"
    assert (issue.title, issue.labels, issue.url, issue.notes) == ("It breaks", ("bug", "money"), site.issue_url, ())


@each_tracker
def test_a_private_issue_says_which_token_to_set_and_a_wrong_one_is_not_repeated(kind, monkeypatch):
    with FakeTracker(kind, private=True) as site:
        with pytest.raises(BadInput, match=f"404.*private.*={site.url} and .*TOKEN"):
            read_issue(site.issue_url)
        site.log_in(monkeypatch, "expired-token")
        with pytest.raises(BadInput, match=r"401.*TOKEN is wrong or has expired") as raised:
            read_issue(site.issue_url)
        site.log_in(monkeypatch)
        with pytest.raises(BadInput, match=r"404.*has access"):
            read_issue(f"{site.issue_url}0")
    assert "expired-token" not in str(raised.value)


@each_tracker
def test_a_token_goes_only_to_the_site_that_it_was_set_for(kind, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with FakeTracker(kind) as own, FakeTracker(kind) as other:
        own.log_in(monkeypatch)
        assert read_issue(other.issue_url).title == "It breaks"
        own.faults["GET 7"] = [(302, {"Location": other.issue_url}, b"")]
        with pytest.raises(BadInput, match=f"points at {other.url}"):
            read_issue(own.issue_url)
    assert {given for _, _, given in other.seen} == {None}


def test_a_paging_link_to_another_site_is_not_followed_and_a_redirect_within_one_is(monkeypatch):
    with FakeTracker("github", comments=["one"], private=True) as own, FakeTracker("github") as other:
        own.log_in(monkeypatch)
        own.faults["GET issues/7"] = [(301, {"Location": "/api/v3/repos/acme/shop/issues/7"}, b"")]
        assert read_issue(own.issue_url).text.endswith("one\n")
        own.faults["GET comments"] = [(200, {"Link": f'<{other.url}/more>; rel="next"'}, [])]
        with pytest.raises(BadInput, match="next page"):
            read_issue(own.issue_url)
    assert other.seen == []


def test_which_token_belongs_to_which_site(monkeypatch):
    for name in ("GITHUB_TOKEN", "GITLAB_TOKEN", "JIRA_API_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, name.lower())
    assert Site("github", "https://github.com").token.variable == "GITHUB_TOKEN"
    assert Site("gitlab", "https://gitlab.com").token.variable == "GITLAB_TOKEN"
    monkeypatch.setenv("GITLAB_HOST", "git.example.org")
    assert Site("gitlab", "https://git.example.org:443").token
    strangers = ["https://gitlab.com", "http://git.example.org", "https://git.example.org:8443", "https://example.org"]
    assert not any(Site(kind, url).token for url in strangers for kind in ("github", "gitlab", "jira"))


def test_githubs_usual_token_serves_a_named_site_below_ghe_com_and_no_other(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setenv("GH_HOST", "acme.ghe.com")
    assert Site("github", "https://acme.ghe.com").token.variable == "GH_TOKEN"
    assert Site("github", "https://other.ghe.com").token is None


def test_a_transferred_issue_comes_with_its_type_and_its_comments_but_no_bots(monkeypatch):
    said = [
        {"user": {"login": "Copilot", "type": "Bot"}, "body": "A guess."},
        {"user": {"login": "ann"}, "body": "Hi."},
    ]
    with FakeTracker("github") as site:
        moved = f"{site.url}/api/v3/repos/acme/web/issues/2"
        issue = {"title": "a", "body": "b", "type": {"name": "Bug"}, "comments": 2, "comments_url": f"{moved}/comments"}
        site.faults["GET shop/issues/7"] = [(301, {"Location": moved}, b"")]
        site.faults["GET web/issues/2"] = [(200, {}, issue)]
        site.faults["GET web/issues/2/comments"] = [(200, {}, said)]
        found = read_issue(site.issue_url)
    assert (found.text, found.labels) == ("# a\n\nb\n\n## Comment by ann\n\nHi.\n", ("bug",))


def test_a_fine_grained_token_is_told_the_permission_that_it_lacks(monkeypatch):
    refusal = (403, {"X-Accepted-GitHub-Permissions": "issues=read"}, {"message": "Resource not accessible"})
    with FakeTracker("github") as site:
        site.log_in(monkeypatch)
        site.faults["GET 7"] = [refusal]
        with pytest.raises(BadInput, match="this permission: issues=read"):
            read_issue(site.issue_url)


def test_a_token_that_jira_refuses_only_in_a_header_is_called_wrong(monkeypatch):
    with FakeTracker("jira") as site:
        site.log_in(monkeypatch)
        site.faults["GET 7"] = [(404, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}, {})]
        with pytest.raises(BadInput, match="is wrong or has expired"):
            read_issue(site.issue_url)


def test_jira_cloud_takes_the_token_with_an_address(monkeypatch):
    monkeypatch.setenv("JIRA_EMAIL", "dev@example.org")
    with FakeTracker("jira", private=True) as site:
        site.log_in(monkeypatch)
        assert read_issue(site.issue_url).title == "It breaks"
    assert site.seen[-1][2].startswith("Basic ")


def test_gitlab_without_a_token_gives_the_issue_and_says_that_comments_are_missing():
    with FakeTracker("gitlab", comments=["one"]) as site:
        issue = read_issue(site.issue_url)
    assert issue.text == "# It breaks\n\nWords.\n"
    assert "GITLAB_TOKEN" in issue.notes[0]


def test_short_rate_limits_and_failures_are_waited_out_and_long_ones_are_told(waits):
    hour = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
    secondary = (403, {}, {"message": "You have exceeded a secondary rate limit."})
    with FakeTracker("github") as site:
        site.faults["GET 7"] = [(429, {"Retry-After": 7}, b""), (503, {}, b"<html>"), secondary]
        assert (read_issue(site.issue_url).title, waits) == ("It breaks", [7, 2, 60])
        site.faults["GET 7"] = [(403, hour, {"message": "API rate limit exceeded"})]
        with pytest.raises(DependencyFailed, match=r"rate limit: try again in \d\d min. Set GH_HOST"):
            read_issue(site.issue_url)
        site.faults["GET 7"] = [(500, {}, b"")] * 4
        with pytest.raises(DependencyFailed, match="is failing"):
            read_issue(site.issue_url)


@pytest.mark.parametrize(
    ("answer", "told"),
    [((200, {}, b"<html>Log in"), "not JSON"), ((200, {}, []), "no issue"), ((410, {}, {}), "deleted")],
)
def test_an_answer_that_is_no_issue(answer, told):
    with FakeTracker("github") as site:
        site.faults["GET 7"] = [answer]
        with pytest.raises(BadInput, match=told):
            read_issue(site.issue_url)


@pytest.mark.parametrize(
    ("url", "api", "project", "number"),
    [
        ("https://github.com/a/b.py/issues/3#issuecomment-1", "https://api.github.com", "a/b.py", "3"),
        ("http://www.GitHub.com/a/b/pull/3/files", "https://api.github.com", "a/b", "3"),
        ("https://api.github.com/repos/a/b/issues/3", "https://api.github.com", "a/b", "3"),
        ("https://code.example/a/b/issues/3/", "https://code.example/api/v3", "a/b", "3"),
        ("https://gitlab.com/a/sub/b/-/issues/3", "https://gitlab.com/api/v4", "a/sub/b", "3"),
        ("https://gitlab.com/a/b/issues/3", "https://gitlab.com/api/v4", "a/b", "3"),
        ("https://tools.example/git/a/b/-/work_items/3", "https://tools.example/git/api/v4", "a/b", "3"),
        ("https://tools.example/jira/browse/ab_c-3", "https://tools.example/jira/rest/api/2", "", "AB_C-3"),
        (
            "https://x.atlassian.net/jira/software/c/projects/A/issues/A-3",
            "https://x.atlassian.net/rest/api/3",
            "",
            "A-3",
        ),
        ("https://x.atlassian.net/jira/boards/1?selectedIssue=A-3", "https://x.atlassian.net/rest/api/3", "", "A-3"),
    ],
)
def test_addresses(url, api, project, number, monkeypatch):
    monkeypatch.setenv("GITLAB_HOST", "https://tools.example/git/")
    found = locate(url)
    assert (found.site.api, found.project, found.number) == (api, project, number)


@pytest.mark.parametrize(
    "url",
    [
        *("https://github.com/a/b", "https://me:pw@github.com/a/b/issues/1", "https://[", "https://h/a/../issues/1"),
        "https://gitlab.com/groups/a/-/work_items/3",
    ],
)
def test_an_address_that_is_no_issues(url):
    with pytest.raises(BadInput) as raised:
        locate(url)
    assert "pw" not in str(raised.value)


def node(kind, *content, **attrs):
    children = [{"type": "text", "text": child} if isinstance(child, str) else child for child in content]
    return {"type": kind, "attrs": attrs, "content": children}


def marked(text, mark, **attrs):
    return {"type": "text", "text": text, "marks": [{"type": mark, "attrs": attrs}]}


def exported(tmp_path, value):
    (tmp_path / "issue.json").write_text(value if isinstance(value, str) else json.dumps(value))
    return read_issue(tmp_path / "issue.json")


SAID = [{"author": {"login": "ann"}, "body": "More."}, {"user": {"login": "stale[bot]"}, "body": "Closing."}]
JIRA_SAID = [{"author": {"name": "ann"}, "body": "More."}, {"body": "Staff only.", "visibility": {"type": "role"}}]
JIRA = {"summary": "Oh no", "issuetype": {"name": "Bug"}, "labels": [], "comment": {"comments": JIRA_SAID, "total": 2}}


@pytest.mark.parametrize(
    "value",
    [
        {"title": "Oh no", "body": "Is `1`.\r\n", "labels": [{"name": "bug"}], "comments": SAID},
        [{"title": "Oh no", "body": "Is `1`.", "labels": ["bug"], "comments": SAID}, {"pull_request": {}}],
        {"iid": 1, "title": "Oh no", "description": "Is `1`.", "labels": ["bug"], "notes": SAID},
        {"issues": [{"key": "A-1", "fields": {**JIRA, "description": "Is {{1}}."}}]},
        {"fields": {**JIRA, "description": node("doc", node("paragraph", "Is ", marked("1", "code"), "."))}},
    ],
)
def test_every_export_of_one_issue_reads_the_same(tmp_path, value):
    issue = exported(tmp_path, value)
    assert (issue.text, issue.labels) == ("# Oh no\n\nIs `1`.\n\n## Comment by ann\n\nMore.\n", ("bug",))
    assert (issue.url, issue.notes) == (None, ())


@pytest.mark.parametrize(
    ("value", "told"),
    [
        ([{"number": 1, "title": "a"}, {"number": 2, "title": "b"}], r"2 issues \(1, 2\)"),
        ('{"title": "a"}\n{"title": "b"}\n', "several issues"),
        ({"issues": []}, "0 issues"),
        ('{"title": "a", "body": "cut', "not valid JSON"),
        ({"message": "Not Found"}, "no issue"),
        ({"title": "a", "body": {"b": 1}}, "`body`"),
        ({"title": None, "body": None}, "empty"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_an_export_that_is_not_one_issue(tmp_path, value, told):
    with pytest.raises(BadInput, match=told):
        exported(tmp_path, value)


def test_a_report_that_begins_with_json_is_still_text(tmp_path):
    (tmp_path / "issue.md").write_text(text := '{"title": 1}\n\nLoading this crashes.\n')
    assert read_issue(tmp_path / "issue.md").text == text


def test_what_is_missing_or_does_not_fit_is_noted_and_an_open_fence_is_closed(tmp_path):
    assert exported(tmp_path, {"title": "a", "body": None, "comments": 3}).notes[0].startswith("3 comments")
    comments = [{"body": "x" * 200_000}, {"body": "\x1b[2JLast \ud800"}]
    issue = exported(tmp_path, {"title": "a", "body": "```py\nf()", "comments": comments})
    assert issue.text == "# a\n\n```py\nf()\n```\n\n## Comment by someone\n\nLast ?\n"
    assert "too long" in issue.notes[0]


def test_jiras_fields_for_steps_and_expectations_are_part_of_the_report(tmp_path):
    fields = {"summary": "a", "description": "b", "customfield_1": "{{2}}", "customfield_2": "0|i0001:"}
    names = {"customfield_1": "Expected result", "customfield_2": "Rank"}
    assert exported(tmp_path, {"fields": fields, "names": names}).text == "# a\n\nb\n\n## Expected result\n\n`2`\n"


@pytest.mark.parametrize(
    ("wiki", "markdown"),
    [
        (f"Run:{{code:python|title=a.py}}\r\n{CODE}\r\n{{code}}Done", f"Run:\n\n```python\n{CODE}\n```\n\nDone"),
        ("{code:java}x = '```'{code}", "````\nx = '```'\n````"),
        ("{noformat}\n{code}\n  a", "```\n{code}\n  a\n```"),
        (f"```\n{CODE}\n```", f"```\n{CODE}\n```"),
        ("h2. *Expected*\n# one\n#* {{f({'a': x[0]})}}", "## **Expected**\n1. one\n   - `f({'a': x[0]})`"),
        ("{{{}a *b* c{}}} and {{x\\[0\\]}}", "`a *b* c` and `x[0]`"),
        (
            "||In||Out||\n|{{a|b}}|[c|https://c.example]|",
            "| In | Out |\n| --- | --- |\n| `a|b` | [c](https://c.example) |",
        ),
        (
            "{panel:title=Actual}{color:red}No{color} \\\\ [~ann] !a.png|thumbnail!{panel}",
            "### Actual\nNo\n@ann (image: a.png)",
        ),
        (same := ">>> f('{{a}}')\n* 1 *2* \\\\ 3", same),
        (same := "x[~a] is 2 * 3 * 4, and [1|2] is not f(*a, **b) in __init__", same),
    ],
)
def test_wiki_markup(wiki, markdown):
    assert from_wiki(wiki) == markdown


def test_adf_keeps_code_exact_wherever_it_stands():
    code, text = node("codeBlock", CODE, language="python"), node("paragraph", "Run:")
    fenced = f"```python\n{CODE}\n```"
    steps = node("orderedList", node("listItem", text, code), node("listItem", text), order=3)
    grid = node("table", node("tableRow", node("tableHeader", text)), node("tableRow", node("tableCell", code)))
    assert from_adf(node("doc", steps)) == f"3. Run:\n\n{fenced}\n\n4. Run:"
    assert from_adf(node("doc", grid)) == f"**Run:**\n\n{fenced}"
    assert from_adf(node("doc", node("blockquote", text, node("new", code)))) == f"> Run:\n\n{fenced}"
    lines = node("paragraph", marked("if a:", "code"), node("hardBreak"), marked("  b", "code"))
    assert from_adf(node("doc", lines)) == "```\nif a:\n  b\n```"


def test_adf_prose():
    words = [marked("Bold ", "strong"), node("mention", text="@Ann"), node("hardBreak"), node("date", timestamp="0")]
    links = [marked(" setup.py", "link", href="http://setup.py"), marked(" b", "link", href="https://c.example")]
    inner = node("bulletList", node("listItem", node("paragraph", "in")))
    document = node(
        "doc",
        node("heading", "Steps", level=3),
        node("paragraph", *words, *links),
        node("bulletList", node("listItem", node("paragraph", "out"), inner)),
        node("taskList", node("taskItem", "done", state="DONE")),
        node("mediaSingle", None, 3),
    )
    told = "### Steps\n\n**Bold** @Ann\n1970-01-01 setup.py [b](https://c.example)\n\n- out\n  - in\n\n- [x] done"
    assert from_adf(document) == told


@pytest.mark.parametrize(
    ("marks", "told"),
    [
        ({"state_reason": "not_planned"}, "closed the issue as `not planned`"),
        ({"stateReason": "NOT_PLANNED"}, "closed the issue as `not planned`"),
        ({"labels": [{"name": "bug"}, {"name": "invalid"}]}, "labels the issue `invalid`"),
        ({"labels": ["resolution::Won't fix"]}, "labels the issue `resolution::Won't fix`"),
        ({"status": {"name": "Won't do"}}, "closed the issue as `Won't do`"),
        ({"fields": {"summary": "It fails", "resolution": {"name": "Not A Bug"}}}, "closed the issue as `Not A Bug`"),
        ({"fields": {"summary": "It fails", "resolution": {"name": "Cannot Reproduce"}}}, None),
        ({"state_reason": "duplicate", "labels": ["invalid input"], "body": "Not planned, invalid."}, None),
    ],
)
def test_only_the_trackers_own_marks_dismiss_an_issue(tmp_path, marks, told):
    file = tmp_path / "issue.json"
    file.write_text(json.dumps({"title": "It fails", "body": "Always.", **marks}))
    why = why_no_bug(read_issue(file))
    assert told in why if told else why is None

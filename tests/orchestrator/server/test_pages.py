"""Pages and figures, from logs that the real writer wrote."""

import json
import re
from itertools import count

from logs import begin, decision, model_call, rewrite, seal, transition
from repos import write
from reviews import PINNED, UNPINNED, made_of, review_of

from redfirst.orchestrator.commands.audit.report import report_runs
from redfirst.orchestrator.commands.audit.views import as_html
from redfirst.orchestrator.server import diagram, listings, trends
from redfirst.policies import events
from redfirst.policies.approvals import Known
from redfirst.policies.facts import CaseResult, Failure, SuiteRun
from redfirst.policies.findings import Finding, Objection
from redfirst.policies.transitions import EDGES

MARKUP = "\"'></textarea></pre></title><img src=x onerror=alert(1)>`<img src=x>`{{7*7}}\u202e"


def ended(log, outcome="improved", **result):
    path = seal(log, outcome, final=outcome != "waiting")
    write(path.parent, {"result.json": json.dumps({"outcome": outcome, "audit_head": log.head, **result})})
    return path.parent


def test_markup_stays_text_on_every_page(serve):
    failed = CaseResult(id=MARKUP, status="failed", failure=Failure(kind="assertion", text=MARKUP))
    finding = Finding.of(MARKUP, Objection(MARKUP, MARKUP, path=MARKUP, evidence=MARKUP))
    unattended = Known(door="queue", user=MARKUP, terminal=False)
    change = {"diff": f"diff --git a/x b/{MARKUP}\n@@ -0,0 +1 @@ {MARKUP}\n+{MARKUP}\n"}
    log = begin(
        transition(),
        events.Acted(agent=MARKUP, action="proposed", phase=MARKUP, strategy=MARKUP, summary=MARKUP, detail=change),
        events.TestsRan(purpose=MARKUP, summary=MARKUP, run=SuiteRun(tree="t", results=(failed,))),
        decision(kind="source", agent=MARKUP).model_copy(update={"findings": (finding,), "rules": (MARKUP,)}),
        events.Answered(approved=True, subject=MARKUP, by=MARKUP, known=unattended, reason=MARKUP, finding=finding.id),
        skill=MARKUP,
        model=MARKUP,
        inputs={"issue": MARKUP},
    )
    told = {"reason": MARKUP, "branch": MARKUP, "skill": MARKUP, "notes": [MARKUP], "artifacts": [f"{MARKUP}.png"]}
    folder = ended(log, "waiting", exit_code=4, findings=[finding.model_dump()], **told)
    write(folder, {"order.json": json.dumps({"repo": MARKUP, "issue": {"title": MARKUP}}), "work/a": ""})
    linked = ended(begin(), reason=MARKUP, pull_request="javascript:alert(1)")
    web = serve()
    chat = web.submit.post("/api/chats", json={"repo": "shop", "text": MARKUP}).json()["chat"]["id"]
    paths = [
        "/",
        f"/?search={MARKUP}&skill={MARKUP}",
        f"/?status={MARKUP}",
        "/approvals",
        "/adherence",
        f"/chat/{chat}",
    ]
    for path in [*paths, f"/runs/{linked.name}", f"/runs/{folder.name}", f"/runs/{folder.name}/records/4"]:
        text = web.submit.page(path).text
        assert "&lt;img src=x onerror" in text, path
        assert not re.search(r'<img src=x|\u202e|javascript:| style=|<style|<script>|="https?:', text), path
    for path in ("/adherence", f"/runs/{folder.name}"):
        assert "an unattended process of user" in web.view.page(path).text
    assert web.view.get(f"/api/chats/{chat}").status_code == 404  # it is not theirs


def reviewed(result, outcome, *answers):
    facts = {"accounts": {"tree": "t", "edits": [edit.model_dump(mode="json") for edit in result.edits]}}
    judged = decision(kind="source").model_copy(update={"findings": result.findings, "facts": facts})
    told = result.model_dump(mode="json", include={"findings", "edits", "review_id", "reason", "exit_code"})
    return ended(begin(judged, *answers), outcome, **told)


def test_a_review_is_shown_as_the_diff_with_each_status(serve):
    result = review_of(PINNED, UNPINNED, made_of(MARKUP))
    checked, waiting = reviewed(result, "review"), reviewed(result, "waiting")
    write(waiting, {"order.json": "{}", "work/a": ""})
    web = serve()
    for path in (f"/runs/{checked.name}", f"/runs/{waiting.name}", "/approvals"):
        text = web.approve.page(path).text
        for part in ("+ return (cents + 5) // 10", "tax(cents=105)", "def test_tax", "was: 5", "- total = 0"):
            assert text.count(part) == 1, (path, part)
        assert "&lt;img src=x onerror" in text and not re.search("<img src=x|\u202e", text)
        assert "Refused" not in text
        assert (f"--allow {result.review_id}" in text) == (checked.name in path)


def test_the_audit_report_shows_the_edit_that_was_allowed():
    result = review_of(UNPINNED, made_of(MARKUP))
    answers = [events.Answered(approved=True, subject="", by="Ada", finding=each.id) for each in result.findings]
    reviewed(result, "pass", *answers)
    text = as_html(report_runs(), [])
    assert "- return cents // 10" in text and "input: tax(cents=105)" in text
    assert "&lt;img src=x onerror" in text and "<img" not in text


def test_a_changed_log_is_shown_not_to_verify(serve):
    web, whole, edited, forged = serve(), *(ended(begin(decision())) for _ in range(3))
    assert web.view.get("/api/adherence").json()["report"]["total"]["runs"] == 3
    (edited / "audit.jsonl").write_text((edited / "audit.jsonl").read_text().replace("named", "Named!"))
    rewrite(forged / "audit.jsonl", lambda records: records.pop(2))
    pages = [web.view.page(f"/runs/{folder.name}").text for folder in (whole, edited, forged)]
    assert [("Verifies" in text, "do not rely" in text) for text in pages] == [(1, 0), (0, 1), (0, 1)]
    report = web.view.get("/api/adherence").json()["report"]
    assert (report["total"]["runs"], {each["log"] for each in report["left_out"]}) == (1, {edited.name, forged.name})


def test_adherence_agrees_with_the_audit_report_and_follows_time(serve, monkeypatch):
    for day, skill, kinds in ((1, "a", ["source", "tests"]), (1, "b", ["tests"]), (3, "a", ["source"])):
        path = seal(
            begin(model_call("test-writer", 100, 0.5), *(decision(kind=x) for x in kinds), skill=skill, model="m")
        )
        rewrite(path, lambda records, day=day: records[0].update(time=f"2024-01-0{day}T12:00:00+00:00"))
    web = serve()
    with monkeypatch.context() as patch:
        patch.setattr(trends, "SECONDS", -1)
        assert "Still counting: 3 logs" in web.view.page("/adherence").text
    monkeypatch.setattr(trends, "SECONDS", 300)
    found = web.view.get("/api/adherence?since=all").json()
    assert found["report"] | {"filters": {}} == report_runs().model_dump(mode="json")
    assert [period["by"]["skill"] for period in found["periods"]] == [{"a": [1, 2], "b": [1, 1]}, {}, {"a": [0, 1]}]
    assert web.view.get("/api/adherence?skill=b").json()["report"]["total"]["adherence"] == 1
    assert "a, 2024-01-03: 0 of 1" in web.view.page("/adherence").text


def test_queued_jobs_take_their_places_in_the_pages_of_the_list(serve, home, monkeypatch):
    web, numbers = serve(), count(1, 2)
    monkeypatch.setattr(
        "redfirst.orchestrator.server.local_store.new_id", lambda: f"20240101-1200{next(numbers):02}-abcdef"
    )
    for number in range(3):
        web.submit.post("/api/runs", json={"repo": "shop", "issue": f"Queued {number}"})
    for number in range(0, 12, 2):
        write(home, {f"runs/20240101-1200{number:02}-abcdef/order.json": "{}"})

    def seconds(**filters):
        return [int(run["run_id"][13:15]) for run in web.view.get("/api/runs", params=filters).json()["runs"]]

    assert [seconds(limit=2, offset=offset) for offset in range(0, 12, 2)] == [[10, 8], [6, 5], [4, 3], [2, 1], [0], []]
    assert [seconds(status="queued", repo="shop"), seconds(search="queued")] == [[5, 3, 1]] * 2


def test_metrics_and_logs(serve, capfd):
    web, run = serve(), ended(begin()).name
    web.view.get(f"/api/runs/{run}?note=private")
    web.nobody.get("/anything")
    text = web.view.get("/metrics").text
    assert 'redfirst_http_requests_total{method="GET",route="/api/runs/{run_id}",status="200"} 1.0' in text
    assert 'redfirst_runs{status="finished"} 1.0' in text and "anything" not in text
    written = capfd.readouterr().err
    lines = [(x["path"], x["status"], x["token"]) for x in map(json.loads, written.splitlines())]
    assert lines[:2] == [(f"/api/runs/{run}", 200, "view person"), ("/anything", 401, None)]
    assert "private" not in written and web.secrets["view"] not in written


def test_diffs_are_numbered_and_the_drawing_has_every_node():
    text = (
        "diff --git a/a b/a\nindex 1..2\n--- a/a\n+++ b/a\n@@ -7,2 +7,2 @@\n same\n--- comment\n+++ x\n\\ No newline\n"
    )
    first, binary = listings.diff(text + "diff --git a/p.png b/p.png\nBinary files differ\n")
    rows = [(row.kind, row.old, row.new) for row in first.rows[1:4]]
    assert (rows, binary.path) == ([("same", 7, 7), ("del", 8, None), ("add", None, 8)], "p.png")
    assert diagram.PLACES.keys() == EDGES.keys()

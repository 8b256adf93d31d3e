"""Each figure of the Adherence page leads to the runs that it counts, and runs can be chosen by their refusals."""

import html
import json
import re
import shutil

import pytest
from histories import ODD_MODEL, a_month, ended, refused, tool_refused
from typer.testing import CliRunner

from redfirst import orchestrator
from redfirst.orchestrator.cli.commands import app
from redfirst.orchestrator.commands.audit import tallies
from redfirst.orchestrator.server import trends


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    monkeypatch.setattr(trends, "SECONDS", 300)


def runs_command(store, *words):
    return CliRunner().invoke(app, ["runs", *(["--redis", store["redis"]] if store else []), *words])


def titles(found):
    return {run["title"] for run in found["runs"]}


def links(text):
    """Each link to a list of runs: its query, and its words."""
    for query, inside in re.findall(r'<a [^>]*href="/\?([^"]+)"[^>]*>(.*?)</a>', text, re.DOTALL):
        yield html.unescape(query), html.unescape(re.sub(r"<[^>]*>", "", inside))


@pytest.mark.parametrize("span", ["since=all", "skill=fix-bug", "model=big"])
def test_every_figure_leads_to_as_many_runs_or_records_as_it_says(serve, store, span):
    a_month(store)
    web = serve(**store)
    text = web.view.page(f"/adherence?{span}").text
    counted = web.view.get(f"/api/adherence?{span}").json()
    compared = set()
    for query, words in links(text):
        found = web.view.get(f"/api/runs?{query}").json()
        assert "cut short" not in titles(found)
        if said := re.search(r"(\d+) refusals? in (\d+) runs?$", words):
            assert (found["matched"], found["total"]) == (int(said[1]), int(said[2])), query
            compared.add("row of refusals")
        elif words.isdigit():
            assert found["matched" if re.search("refused|waiver|give-up", query) else "total"] == int(words), query
            compared.add("tile or cell")
        elif re.fullmatch(r"[\d-]{10}: .*", words):
            assert found["total"] == sum(map(int, re.findall(r"[:,] (\d+) ", words))), query
            compared.add("column")
        elif said := re.fullmatch(r"[\w-]+: (\d+) [a-z ]+", words):
            assert found["matched"] == int(said[1]), query
            compared.add("bar")
        elif said := re.search(r": \d+ of (\d+)$", words):
            assert work_in(web, found, query) == int(said[1]), query
            compared.add("point")
        elif words in counted["report"]["by"]["rule"]:
            row = counted["report"]["by"]["rule"][words]
            assert found["matched"] == row["refused"] + row["tool_refusals"] + row["waivers"], query
            compared.add("rule")
        elif words.startswith("$"):
            assert titles(found) == {"rounding twice"}, query
        elif words.endswith("%"):
            assert work_in(web, found, query, "good") * 100 // work_in(web, found, query) == int(words[:-1]), query
        elif "approval or rejection" in words:
            assert titles(found) == {"tax waived"}
        else:
            [row] = (rows[words] for by, rows in counted["report"]["by"].items() if words in rows and by != "command")
            assert found["total"] == row["runs"], query
            compared.add("row")
    assert compared == {"row of refusals", "tile or cell", "column", "bar", "point", "rule", "row"}


def work_in(web, found, query, tone=None):
    """The pieces of work that were judged in these runs, each of which must have some."""
    agent = re.search(r"agent=([\w-]+)", query)
    count = 0
    for run in found["runs"]:
        path = f"/api/runs/{run['run_id']}"
        decisions = [entry for entry in web.view.get(path).json()["timeline"] if entry["kind"] == "decision"]
        if agent:
            records = {x["seq"]: web.view.get(f"{path}/records/{x['seq']}").json() for x in decisions}
            decisions = [x for x in decisions if records[x["seq"]]["data"]["agent"] == agent[1]]
        assert decisions
        count += sum(tone in (None, entry["tone"]) for entry in decisions)
    return count


def test_rule_agent_and_model_mean_one_refusal_at_every_door(serve, store):
    ids = a_month(store)
    web = serve(**store)
    by_the_rule = {"rule": "allowed-edits", "agent": "implementer"}
    cases = [
        ({**by_the_rule, "model": "big"}, {"rounding twice": [4, 5]}),
        ({**by_the_rule, "model": ODD_MODEL}, {"rounding odd": [3]}),
        ({**by_the_rule, "model": "(none)", "having": "waiver"}, {"tax waived": [4]}),
        ({**by_the_rule, "skill": "tidy"}, {"tax waived": [3]}),
        ({**by_the_rule, "search": "rounding", "outcome": "error"}, {"rounding odd": [3]}),
        ({"rule": "frozen-intact"}, {"rounding apart": [4]}),
        ({"rule": "frozen-intact", "agent": "test-writer"}, {}),
        ({"rule": "passes"}, {}),  # it exists, and has refused nothing
        ({"having": "refusal", "status": "waiting"}, {"tax waits": [3]}),
        ({"agent": "test-writer", "began": "2024-01-01..2024-06-01"}, {"tax clean": None}),
    ]
    for filters, expected in cases:
        done = runs_command(store, "--json", *(f"--{name}={value}" for name, value in filters.items()))
        for found in (web.view.get("/api/runs", params=filters).json(), json.loads(done.stdout)):
            assert (titles(found), found["total"], found["left_out"]) == (set(expected), len(expected), 1), filters
            records = {name: [step["record"] for step in steps] for name, steps in found["matches"].items()}
            assert records == {ids[title]: seqs for title, seqs in expected.items() if seqs}, filters
    pages = [web.view.get(f"/api/runs?rule=allowed-edits&limit=3&offset={x}").json() for x in (0, 3)]
    assert [(len(x["runs"]), x["total"], x["matched"], x["more"]) for x in pages] == [(3, 4, 5, True), (1, 4, 5, False)]
    assert "And 3 older" in runs_command(store, "--rule=allowed-edits", "--limit=1").stdout
    printed = runs_command(store, "--rule=frozen-intact").stdout
    assert "record 4: implementer had a tool call refused by frozen-intact, in a run on big." in printed
    assert f"redfirst audit show {ids['rounding apart']} --record 4" in printed


def test_an_unknown_value_gets_the_known_ones(serve, store):
    a_month(store)
    web = serve(**store)
    cases = {
        ("rule", "alowed-edits"): ("Did you mean `allowed-edits`?", "frozen-intact"),
        ("agent", "coder"): ("the agent `coder`", "implementer, planner"),
        ("model", "huge"): ("the model `huge`", "(none), big"),
        ("having", "fun"): ("`fun`", "refusal, refused-step"),
        ("began", "7"): ("cannot read '7'", "2025-01-31"),
        ("began", "2024-02-01..2024-01-01"): ("ends before it starts",),
    }
    for (name, value), parts in cases.items():
        answer = web.view.get("/api/runs", params={name: value})
        error = runs_command(store, f"--{name}={value}").exception
        assert (answer.status_code, error.exit_code) == (400, 2)
        assert all(part in told for part in parts for told in (answer.json()["reason"], str(error))), name
        page = web.view.page(f"/?{name}={value}")
        assert (page.status_code, 'role="alert"' in page.text, 'id="by-rule"' in page.text) == (400, True, True)
    # The model is in no run of that time, but it is no mistake.
    assert json.loads(runs_command(store, "--model=big", "--since=2999-01-01", "--json").stdout)["total"] == 0


def test_what_is_not_read_yet_is_neither_denied_nor_hidden(serve, monkeypatch):
    a_month({})
    monkeypatch.setattr(trends, "SECONDS", -1)
    web = serve()
    assert web.view.get("/api/runs?model=big").json()["unread"] == 7
    text = web.view.page("/?model=big").text
    assert "Still reading: 7 logs" in text and "No run matches" not in text


def test_counts_follow_the_other_filters(serve, store):
    a_month(store)
    web = serve(**store)
    web.submit.post("/api/runs", json={"repo": "shop", "issue": "tax queued"})

    def counts(query):
        return {name: n for name, n in web.view.get(f"/api/runs?{query}").json()["statuses"].items() if n}

    assert sum(counts("").values()) == 8
    assert counts("search=tax&status=waiting") == {"queued": 1, "waiting": 1, "finished": 2}
    assert counts("skill=tidy") == {"finished": 2}
    assert counts("search=tax&having=refusal") == {"waiting": 1, "finished": 1}
    assert counts("search=nowhere") == {}


def test_saved_counts_are_used_only_while_the_files_stand(home, monkeypatch):
    kept, edited, pruned = (ended({}, "A bug", tool_refused("implementer", "passes", "x" * 2000)) for _ in range(3))
    assert orchestrator.runs(rule="passes").total == 3
    read, verify = [], tallies.verify
    monkeypatch.setattr(tallies, "verify", lambda log, **more: read.append(log.parent.name) or verify(log, **more))
    [payload] = (home / "runs" / edited / "payloads").iterdir()
    payload.write_text('"forged"')
    shutil.rmtree(home / "runs" / pruned)
    found = orchestrator.runs(rule="passes")
    assert (list(found.matches), found.left_out, read) == ([kept], 1, [edited])

    saved = home / "runs-tallies-v1.sqlite"
    saved.write_bytes(b"no database" * 100)
    assert list(orchestrator.runs(rule="passes").matches) == [kept]
    saved.unlink(missing_ok=True)
    saved.mkdir()
    assert list(orchestrator.runs(rule="passes").matches) == [kept]


def test_a_logs_text_stays_text(serve):
    odd = "\x1b[2J[bold]<img src=x>\n\u202e"
    run_id = ended({}, "A bug", tool_refused(odd, odd, odd), refused("implementer"), model=odd)
    printed = runs_command({}, "--having=refusal").stdout
    assert printed.count("\\x1b[2J[bold]<img src=x> \\u202e") == 5 and not re.search("[\x1b\u202e]", printed)
    web = serve()
    for path in ("/adherence", "/?having=refusal", f"/runs/{run_id}/records/3"):
        text = web.view.page(path).text
        assert "&lt;img src=x" in text and not re.search("<img src=x|[\x1b\u202e]", text), path
    for query, _ in links(web.view.page("/adherence").text):
        assert web.view.page(f"/?{query}").status_code == 200, query

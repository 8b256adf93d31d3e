"""`audit report`: the figures, the filters, and each form of output."""

import csv
import io
import shutil
from html.parser import HTMLParser

import pytest
from logs import begin, decision, model_call, rewrite, seal, transition
from repos import make_repo
from shop import cli, cli_json

from redfirst.orchestrator.commands.audit.report import report_runs
from redfirst.orchestrator.commands.audit.views import as_csv, as_html
from redfirst.policies.audit.adherence import GROUPINGS
from redfirst.policies.errors import BadInput
from redfirst.policies.events import Acted, Answered, ToolCalled


def waiving(*, agent="author", by="dev", reason="meant", path="a.py"):
    """A refusal, a person's waiver, and the same work allowed."""
    refused = decision(kind="source", agent=agent, path=path)
    [finding] = refused.findings
    waived = refused.model_copy(update={"allowed": True, "findings": (finding.model_copy(update={"waived": True}),)})
    return refused, Answered(approved=True, subject="it", by=by, reason=reason, finding=finding.id), waived


def began(log, time):
    rewrite(log, lambda entries: entries[0].update(time=time))


@pytest.fixture
def runs(tmp_path):
    repo = make_repo(tmp_path / "repo", {"src/a.py": ""})
    tool = ToolCalled(agent="test-writer", tool="edit", arguments={}, result="no", refused_by="frozen-intact")
    first = begin(
        *(transition(), model_call("test-writer", 100, 0.25), tool, tool.model_copy(update={"refused_by": None})),
        *(decision(kind="source"), model_call("test-writer", 200, 0.5), decision()),
        Answered(approved=True, subject="a weak oracle", by="dev"),
        model="openai:big",
    )
    gave_up = Acted(agent="implementer", action="gave-up")
    second = begin(model_call("implementer", 50, None), gave_up, transition("intake", "reviewer"), model="ollama:small")
    unused = Answered(approved=True, subject="it", by="dev", finding="never-arose")
    third = begin(*waiving(), unused, skill="review", command="check", repo=str(repo))
    logs = [seal(first, "improved"), seal(second, "not-improved"), seal(third, "pass")]
    for log, time in zip(logs, ("2025-01-10T00:00Z", "2025-01-31T23:59Z", "2025-02-01T00:00Z"), strict=True):
        began(log, time)
    return logs


def figures(row):
    """Those that are not zero."""
    return {name: value for name, value in row.model_dump(exclude={"outcomes"}).items() if value}


def test_the_figures(runs):
    report = report_runs()
    assert figures(report.total) == {
        **{"runs": 3, "allowed": 3, "refused": 3, "proposals": 4, "accepted": 2, "adherence": 0.5},
        **{"tool_refusals": 1, "waivers": 1, "unrecorded_approvals": 2, "give_ups": 1},
        **{"model_calls": 3, "tokens": 350, "dollars": 0.75, "unpriced_calls": 1},
    }
    by = report.by
    assert by["skill"]["tidy"].outcomes == {"improved": 1, "not-improved": 1}
    assert (by["command"]["check"].waivers, by["agent"]["author"].waivers, by["command"]["run"].waivers) == (1, 1, 0)
    assert {name: row.tokens for name, row in by["model"].items()} == {
        "openai:big": 300,
        "ollama:small": 50,
        "(none)": 0,
    }
    assert (by["agent"]["implementer"].give_ups, by["agent"]["test-writer"].dollars) == (1, 0.75)
    edits = by["rule"]["allowed-edits"]
    assert (edits.runs, edits.allowed, edits.refused, edits.waivers) == (2, 2, 2, 1)
    assert figures(by["rule"]["frozen-intact"]) == {"runs": 1, "tool_refusals": 1}
    assert figures(by["rule"]["known-edge"]) == {"runs": 2, "allowed": 1, "refused": 1}
    assert [(waiver.rule, waiver.by, waiver.reason) for waiver in report.waivers] == [("allowed-edits", "dev", "meant")]


def test_filters(runs, tmp_path):
    for filters, outcomes in [
        ({"since": "2025-01-31"}, {"not-improved", "pass"}),
        ({"until": "2025-01-31"}, {"improved", "not-improved"}),
        ({"since": "2025-02-01T00:30+01:00", "until": "2025-01-31"}, {"not-improved"}),
        ({"since": "7d"}, set()),
        ({"skill": "tidy", "model": "openai:big"}, {"improved"}),
        ({"command": "check"}, {"pass"}),
        ({"repo": tmp_path / "repo/src"}, {"pass"}),
    ]:
        assert set(report_runs(**filters).total.outcomes) == outcomes, filters
    for wrong in ({"since": "01/02/2025"}, {"since": "1d", "until": "2d"}, {"names": [str(tmp_path)]}):
        with pytest.raises(BadInput):
            report_runs(**wrong)


def test_a_copied_run_counts_once(runs, tmp_path):
    for name in ("a", "b/c"):
        shutil.copytree(runs[0].parent, tmp_path / "downloads" / name)
    assert report_runs([str(tmp_path / "downloads"), runs[0].parent.name, str(runs[1])]).total.runs == 2


def test_damaged_logs_are_listed_and_add_nothing(runs):
    whole = report_runs()
    edited, noise, empty, timeless, folder = (seal(begin(decision(), decision())) for _ in range(5))
    edited.write_bytes(edited.read_bytes().replace(b"improved", b"fixed"))
    noise.write_bytes(b"\xff\xfe\x00\xd8" * 100)
    empty.write_bytes(b"")
    began(timeless, "yesterday")
    folder.unlink()
    folder.mkdir()
    others = [begin(decision()).path, seal(begin(model_call("planner", 10, float("nan"))))]

    report = report_runs()

    assert {x.log for x in report.left_out} == {str(log) for log in (edited, noise, empty, timeless, folder, *others)}
    assert report.model_dump(exclude={"left_out"}) == whole.model_dump(exclude={"left_out"})
    assert "7 logs are damaged" in as_html(report, GROUPINGS)
    assert cli("audit", "report").stdout.count("left out: ") == 7


def test_every_form_gives_the_same_figures(runs, tmp_path):
    code, told = cli_json("audit", "report", "--csv", tmp_path / "out.csv", "--html", tmp_path / "out.html")
    rows = {(x["by"], x["name"]): x for x in csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))}
    assert (code, told["by"]["skill"]["tidy"]["tokens"], rows["skill", "tidy"]["tokens"]) == (0, 350, "350")
    assert (rows["total", ""]["outcome:pass"], len(rows)) == ("1", 1 + sum(map(len, told["by"].values())))
    shown = "tidy 2 2 2 50% 1 0 1 350 $0.75+"
    assert shown in " ".join(" ".join(Page((tmp_path / "out.html").read_text()).text).split())
    assert shown in " ".join(cli("audit", "report", "--by", "skill").stdout.split())


def test_a_report_never_replaces_a_log_and_bad_options_are_named(runs):
    for words, told in [
        (["--csv", runs[0]], "named like a log"),
        (["--csv", "-", "--json"], "same place"),
        (["--by", "skills"], "Did you mean `skill`"),
    ]:
        done = cli("audit", "report", *words)
        assert (done.returncode, told in done.stderr) == (2, True)
    assert report_runs().total.runs == 3


def test_with_no_runs_there_is_still_a_report():
    report = report_runs()
    assert "No run matches" in as_html(report, GROUPINGS)
    assert as_csv(report, GROUPINGS).splitlines()[1].startswith("total,,0,")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text.append(data)


def test_text_from_a_repo_stays_text():
    markup = '"><script>alert(1)</script><img src=x>{{ 7 * 7 }}'
    odd = f"=1+1;@SUM(A1) [red]{markup}\x1b[2J\u202e\udc80\r\n-2"
    tool = ToolCalled(agent=odd, tool="edit", arguments={}, result="", refused_by=odd)
    log = seal(begin(tool, *waiving(agent=odd, by=odd, reason=odd, path=odd), skill=odd, model=odd, command=odd), odd)
    report = report_runs(skill=odd)

    page = Page(as_html(report, GROUPINGS).encode().decode())
    assert {"svg", "table"} <= page.tags
    assert not page.tags & {"script", "img", "link"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("src", "href"))
    assert markup in "".join(page.text)
    assert not set("".join(page.text)) & set("\x1b\u202e")

    for delimiter in ",;":
        cells = [
            cell for row in csv.reader(io.StringIO(as_csv(report, GROUPINGS)), delimiter=delimiter) for cell in row
        ]
        assert any("SUM" in cell for cell in cells)
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]

    shown = cli("audit", "report").stdout
    assert "[red]" in shown
    assert not set(shown) & set("\x1b\u202e")
    assert list(cli_json("audit", "report")[1]["by"]["skill"]) == [odd]
    assert cli_json("audit", "show", log)[1]["records"][1]["name"] == odd
    assert cli_json("audit", "export", log)[1]["predicate"]["outcome"] == odd
    rewrite(log, lambda entries: entries[0]["data"].update(repo=f"/{odd}"))
    assert odd in cli_json("audit", "verify", log)[1]["unchecked"][0]

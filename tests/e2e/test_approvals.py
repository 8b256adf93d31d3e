"""What is known of an approval is kept apart from what is claimed, and every report shows it."""

import csv
import html
import io
import json
import os
import pwd

import pytest
from repos import commit, git
from shop import at_terminal, cli, cli_json, make_shop

pytestmark = pytest.mark.slow
USER = pwd.getpwuid(os.getuid()).pw_name
UNATTENDED = f'an unattended process of user {USER} (command line; claims to be "Alice (CTO)")'


def test_a_waiver_with_no_terminal_is_unattended_in_every_report_whatever_it_claims(tmp_path, monkeypatch):
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    git(repo, "checkout", "-b", "change")
    commit(repo, {"terms.md": "2\n"})
    for name in ("USER", "LOGNAME"):
        monkeypatch.setenv(name, "alice")
    review = cli_json("check", repo, "--base", "main")[1]["review_id"]
    allow = ("check", repo, "--base", "main", "--allow", review, "--by", "Alice (CTO)", "--reason", "Agreed")

    shown = cli(*allow, "--markdown", tmp_path / "out.md", "--sarif", tmp_path / "out.sarif").stdout
    run = shown.split()[-1]
    code, attended = at_terminal(*allow)

    assert code == 0 and "unattended" not in attended
    assert f'user {USER} at a terminal (command line; claims to be "Alice (CTO)")' in attended
    summary = cli("audit", "report").stdout
    assert "2 approvals and rejections: 1 unattended, 1 at a terminal" in summary
    [scanned] = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["properties"]["approvals"]
    reports = {
        "terminal": shown,
        "Markdown": (tmp_path / "out.md").read_text(),
        "audit show": cli("audit", "show", run).stdout,
        "audit report": summary,
        "page": html.unescape(cli("audit", "report", run, "--html", "-").stdout),
    }
    for name, text in reports.items():
        assert text.count("Alice") == text.count(UNATTENDED) > 0, name
    totals = cli_json("audit", "report", run)[1]
    [attested] = json.loads(cli("audit", "export", run).stdout)["predicate"]["approvals"]
    for each in (attested, scanned, *totals["approvals"], *totals["waivers"], *cli_json(*allow)[1]["approvals"]):
        assert (each["presence"], each["by"], each["who"]) == ("unattended", "Alice (CTO)", UNATTENDED)
        assert (each["known"]["door"], each["known"]["user"], each["known"]["terminal"]) == (
            "command-line",
            USER,
            False,
        )
    rows = csv.DictReader(io.StringIO(cli("audit", "report", "--csv", "-").stdout))
    row = next(row for row in rows if row["name"] == "contracts-frozen")
    assert (row["waivers"], row["unattended_approvals"]) == ("3", "2")

"""Whole runs of the two skills that drive a browser, in the sandbox, on the example app."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from example_app import FAULTS, REPORTS, lay_out, patch_for
from repos import git

from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.runners.browser import find_browser

UNCLEAR = """
  Scenario: Share a note
    When I click "Share"
    Then I should see "Shared"
"""


def run(home, *arguments):
    command = [Path(sys.executable).with_name("redfirst"), "run", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not [each for each in psutil.process_iter(["cwd"]) if str(home) in (each.info["cwd"] or "")]
    return done.returncode, json.loads(done.stdout)


@pytest.mark.slow
def test_a_scenario_that_fails_is_red_until_mended_and_one_that_cannot_be_done_claims_nothing(tmp_path, home):
    repo, feature = lay_out(tmp_path / "app"), tmp_path / "notes.feature"
    feature.write_text((REPORTS / "scenario.feature").read_text() + UNCLEAR)
    code, result = run(home, repo, "--issue", feature, "--patch", patch_for("scenario"))
    assert (code, result["skill"], result["outcome"]) == (0, "e2e-tests", "fixed"), result["reason"]
    assert [test.rpartition("::")[2] for test in result["tests"]] == ["test_rename_a_note"]
    source = git(repo, "show", f"{result['branch']}:{result['tests'][0].partition('::')[0]}")
    assert 'page.get_by_label("Title", exact=True).fill("Swifts are back")' in source
    assert "def test_write_a_note(page):" in source
    assert not [word for word in ("Share", "sleep", "wait_for_timeout", ".locator(") if word in source]
    for said in ("1 working, 1 failing, 1 NOT TESTED", 'the page has no "Share"', 'link "New note"'):
        assert said in result["reason"]
    kept = {Path(file).name for file in result["artifacts"] if Path(file).stat().st_size}
    assert {"rename_a_note-screenshot.png", "rename_a_note-trace.zip"} <= kept


@pytest.mark.slow
def test_the_mended_app_has_no_fault(tmp_path, home):
    code, result = run(home, lay_out(tmp_path / "app", mended=FAULTS), "--skill", "accessibility")
    assert (code, result["outcome"], result["branch"]) == (1, "not-reproduced", None)
    assert "found no fault" in result["reason"]
    assert "Not checked" not in result["reason"]


def test_a_browser_is_found_behind_its_launcher_or_its_absence_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    with pytest.raises(DependencyFailed, match=r"No browser was found.*apt install chromium"):
        find_browser()
    files = {"bin/chromium": "#!/bin/sh\nexec /snap/bin/chromium", "lib/chromium/chromium": "\x7fELF"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    with pytest.raises(DependencyFailed, match="is a snap"):
        find_browser()
    (tmp_path / "lib/chromium/icudtl.dat").touch()
    assert find_browser().readable == (tmp_path / "lib/chromium",)
    monkeypatch.setenv("REDFIRST_BROWSER", "/no/such/chrome")
    with pytest.raises(DependencyFailed, match="/no/such/chrome is not a program"):
        find_browser()

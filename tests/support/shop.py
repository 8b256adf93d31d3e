"""A small buggy project, and ways to run redfirst on it."""

import json
import subprocess
import sys
from pathlib import Path

import pexpect
from fake_provider import create, replace, submit
from repos import git, make_repo, write

from redfirst import orchestrator
from redfirst.policies.audit.reader import event_of, records

PRICES = '''
def discount(cents, percent):
    """The price after taking a percentage off, rounded down to whole cents."""
    return cents - percent


def label(cents):
    return f"${cents / 100:.2f}"
'''
OLD_TESTS = """
from shop.prices import discount, label


def test_no_discount():
    assert discount(500, 0) == 500


def test_label():
    assert label(250) == "$2.50"
"""
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.setuptools]\npackages = ["shop"]\n',
    "shop/__init__.py": "",
    "shop/prices.py": PRICES,
    "tests/test_prices.py": OLD_TESTS,
}
ISSUE = """\
# discount takes off cents, not percent

```python
>>> from shop.prices import discount
>>> discount(2000, 10)
1990
```

I expected `1800`.
"""
TEST_FILE = "tests/test_percent.py"
TEST_ID = f"{TEST_FILE}::test_percent"
TEST = "from shop.prices import discount\n\n\ndef test_percent():\n    assert discount(2000, 10) == 1800\n"
BUG, FIX = "cents - percent", "cents * (100 - percent) // 100"
WRITE_TEST = [create(TEST_FILE, TEST), submit(TEST_ID)]
WRITE_FIX = [replace("shop/prices.py", BUG, FIX), submit()]
# What the contract promises of every result of a run.
KEYS = {
    "run_id",
    "skill",
    "outcome",
    "reason",
    "branch",
    "tests",
    "test_files",
    "oracle",
    "audit",
    "audit_head",
    "usage",
}
REDFIRST = str(Path(sys.executable).with_name("redfirst"))


def make_shop(folder, more=None):
    return make_repo(folder / "shop", {**FILES, **(more or {})})


def make_patch(repo, files):
    """A diff to these contents; the repo is left as it was."""
    write(repo, files)
    git(repo, "add", "-A")
    patch = repo.parent / "fix.patch"
    patch.write_text(git(repo, "diff", "--cached") + "\n")
    git(repo, "reset", "--hard")
    return patch


def run_with(provider, repo, issue=ISSUE, **options):
    """With the scripted model alone."""
    options = {"strategies": ["model"], **options}
    return orchestrator.run(repo, issue_text=issue, model="openai:fake", base_url=provider.base_url(), **options)


def cli(*words, stdin=None, cwd=None):
    done = subprocess.run([REDFIRST, *map(str, words)], capture_output=True, text=True, input=stdin or "", cwd=cwd)
    assert "Traceback (most recent" not in done.stderr
    return done


def at_terminal(*words):
    """Gives the exit code, and all that a real pseudo-terminal showed."""
    with pexpect.spawn(REDFIRST, list(map(str, words)), encoding="utf-8", timeout=300, dimensions=(50, 500)) as child:
        shown = child.read()
        return child.wait(), shown


def cli_json(*words, **options):
    done = cli(*words, "--json", **options)
    return done.returncode, json.loads(done.stdout)


def logged(result, kind=None):
    log = Path(result.audit)
    return [event_of(log, record) for record in records(log) if kind in (None, record.kind)]


def refusals(result):
    """The rule behind each refusal in the log, in order."""
    found = []
    for event in logged(result):
        if event.kind in ("decision", "transition") and not event.allowed:
            found += event.rules
        elif event.kind == "tool-call" and event.refused_by:
            found.append(event.refused_by)
    return found


def delivered(repo, result):
    """The paths of each delivered commit, oldest first."""
    commits = git(repo, "rev-list", "--reverse", f"main..{result.branch}").split()
    return [git(repo, "show", "--name-only", "--format=", commit).split("\n") for commit in commits]

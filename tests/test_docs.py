"""Types each page's commands as a reader would, with stand-ins for the hosted model and the forge."""

import os
import re
import shlex
import socket
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from textwrap import dedent

import pytest
from case_library import CASES
from crew import scripted_model, until, work_on
from fake_tracker import FakeTracker, forget_tokens
from manual import Shell, commands_in
from redis_server import RedisServer
from repos import commit, git, write
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, make_patch, make_shop, run_with
from typer.main import get_command

from redfirst.agents.cases import formats
from redfirst.orchestrator.cli.commands import app
from redfirst.orchestrator.queue.client import Team
from redfirst.policies.gates.registry import GATES

ROOT = Path(__file__).parent.parent
INDEX = ROOT / "docs/README.md"
PAGES = {page.stem: page for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")) if page != INDEX}
COMMANDS = {name: found for name, page in sorted(PAGES.items()) if (found := commands_in(page.read_text()))}
# The tutorial downloads its project, so its commands are only parsed.
TUTORIAL = COMMANDS.pop("tutorial")
# A command of the README that a guide shows word for word is run once, with the guide.
OVERVIEW = COMMANDS.pop("README")
IN_A_GUIDE = set().union(*COMMANDS.values())
COMMANDS["README"] = [command for command in OVERVIEW if command not in IN_A_GUIDE]

SOURCE = f"{PRICES}\n\ndef shipping(cents: int) -> int:\n    return 0 if cents >= 5000 else 490\n"
# Those of redfirst are still parsed.
NOT_RUN = {
    r"^make ": "it is what runs this test; `make demo` runs `redfirst demo`",
    r"docker (pull|compose)|--sandbox docker|REDIS_PASSWORD|REDFIRST_MODEL": "it needs a registry; see tests/sandbox",
    r"^claude ": "it is another program's; see tests/orchestrator/mcp",
    r"^redfirst chat \.$": "it needs a terminal; see tests/orchestrator/chat",
    r"^redfirst run \. --skill api-tests$": "the guides run it on the example app",
}
# What a command that keeps running prints once it is ready.
SERVERS = {"redfirst worker --model": '"started"', "redfirst serve --repo": "/signin#"}
# What a command must print, and its exit code. Any other must exit with 0.
ENDINGS = {
    r"--skill api-tests": (0, "fixed: .*test_get_api_notes_does_not_crash"),
    r"--skill security-tests --patch": (0, "fixed: The test failed.*test_get_api_notes_id_keeps_data_private"),
    r"--skill security-tests --no-fix": (0, "reproduced: "),
    r"--skill accessibility": (0, "fixed: The test failed.*::test_color_contrast"),
    r"--skill e2e-tests": (0, "fixed: "),
    r"--against fast": (0, "fixed: "),
    r"--issue bug.md --(model|patch)": (0, "fixed: "),
    r"--issue bug.md$": (0, "reproduced: "),
    r"--head untested": (1, "red-first-9791af13.*fail: "),
    r"^redfirst mutate": (0, "measured: "),
    r"^redfirst reject": (1, "not-fixed: "),
    r"--skill update-tests": (4, "Rename label.*waiting: "),
    r"^redfirst resume": (4, "redfirst approve"),
    r"^curl -N": (0, "event: end"),
}


class Reader:
    """Someone with a small buggy repo, who puts their own names in place of the page's."""

    def __init__(self, folder, stack, monkeypatch):
        self.folder, self.stack, self.monkeypatch = folder, stack, monkeypatch
        self.repo = make_shop(folder, {"shop/prices.py": SOURCE})
        self.model = stack.enter_context(scripted_model())
        self.own = {"PROVIDER:NAME": "openai:NAME", "~/(code/)?": f"{folder}/", "my-app": "."}
        self.printed = ""
        forget_tokens(monkeypatch)
        for wire in ("openai", "anthropic"):
            monkeypatch.setenv(f"{wire.upper()}_BASE_URL", self.model.base_url(wire))
            monkeypatch.setenv(f"{wire.upper()}_API_KEY", "a-key")
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("TMPDIR", str(folder))
        write(self.repo, {"bug.md": ISSUE, "backlog/bug.md": ISSUE, "requirements.md": "- Cooks can share a recipe\n"})
        commit(self.repo, {})

    def with_a_change(self, more=None):
        """It is staged, and also on the branch `feature`."""
        git(self.repo, "switch", "-c", "feature")
        commit(self.repo, {"shop/prices.py": SOURCE.replace(BUG, FIX), TEST_FILE: TEST, **(more or {})})
        git(self.repo, "switch", "main")
        git(self.repo, "checkout", "feature", "--", ".")

    def waiting_run(self):
        return run_with(self.model, self.repo, ISSUE.replace("percent\n", "percent weak\n", 1)).run_id

    def last(self, pattern):
        return lambda: re.findall(pattern, self.printed)[-1]

    def adapted(self, command):
        for name, value in self.own.items():
            command = re.sub(name, lambda _, value=value: value() if callable(value) else value, command)
        return command


def prepare_audit(reader):
    (reader.folder / ".ssh").mkdir()
    assert os.system(f"ssh-keygen -q -t ed25519 -N '' -f {reader.folder}/.ssh/id_ed25519") == 0
    reader.own[r"\bRUN\b"] = run_with(reader.model, reader.repo).run_id


def prepare_cases(reader):
    formats.write(CASES, "zephyr-scale", reader.repo / "export.csv")
    reader.own["train$"] = "train --base-model google/flan-t5-small --max-steps 1 --batch 1 --output-tokens 16"
    reader.own["evaluate$"] = "evaluate --quick"


def prepare_check(reader):
    git(reader.repo, "switch", "-c", "untested")
    commit(reader.repo, {"shop/prices.py": SOURCE.replace(BUG, FIX)})
    git(reader.repo, "switch", "main")
    reader.with_a_change()


def prepare_fix_a_bug(reader):
    reader.own["fix.patch"] = str(make_patch(reader.repo, {"shop/prices.py": SOURCE.replace(BUG, FIX)}))


def prepare_mcp(reader):
    reader.own[r"approve RUN"] = lambda: f"approve {reader.waiting_run()}"
    reader.own[r"reject RUN"] = lambda: f"reject {reader.waiting_run()}"


def prepare_repair_tests(reader):
    old_style = "import unittest\n\n\nclass TestSum(unittest.TestCase):\n    def test_sum(self):\n"
    cart = "from shop.cart import names\n\n\ndef test_names():\n    assert list(names()) == ['pen', 'ink']\n"
    files = {"shop/cart.py": "def names():\n    return {'pen', 'ink'}\n", "tests/test_cart.py": cart}
    commit(reader.repo, {**files, "tests/test_sum.py": f"{old_style}        self.assertEqual(sum([1, 2]), 3)\n"})
    commit(reader.repo, {"shop/prices.py": SOURCE.replace("def label", "def tag")}, "Rename label to tag")


def prepare_runs(reader):
    reader.own["12015a"] = reader.waiting_run()


def prepare_strengthen(reader):
    example = 'cents.\n\n    >>> discount(2000, 10)\n    1800\n    """'
    source = SOURCE.replace('cents."""', example)
    commit(reader.repo, {"shop/prices.py": source})
    commit(reader.repo, {"shop/prices.py": source.replace("5000", "6000")})
    reader.own["--diff main"] = "--diff HEAD~1 --budget 10"
    reader.own["PATH/suspect-1.md"] = reader.last(r"(/\S+/suspect-1.md)")
    reader.own["--budget 60"] = "--budget 10"


def prepare_team(reader):
    url = reader.stack.enter_context(RedisServer(reader.folder / "redis")).url
    team = Team(url)

    @cache
    def waiting_run():
        """Submitted late, so that the page's first worker, which has no model, does not take it."""
        run_id = team.submit(work_on(reader.repo, "weak", strategies=["model"]), by="ada").run_id
        until(lambda: team.run(run_id).status == "waiting")
        return run_id

    reader.own[r"redis://\S+"] = url
    reader.own["95fba1"] = reader.last(r"(\S+) +finished +reproduced")
    reader.own["17e82a"] = waiting_run


def prepare_trackers(reader):
    site = reader.stack.enter_context(FakeTracker("github", title="discount", body=ISSUE, repo=reader.repo))
    site.log_in(reader.monkeypatch)
    reader.own |= {r"https://\S+/issues/7": site.issue_url, r"https://github.com/acme/shop": site.git_url}


def prepare_web(reader):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    reader.own |= {"serve ": f"serve --port {port} ", "8000": str(port), r"\$TOKEN": reader.last(r"signin#(\S+)")}
    reader.own["20260131-090000-1a2b3c"] = reader.last(r'"run_id": ?"([\w-]+)"')


prepare_README = prepare_languages = prepare_mutate = Reader.with_a_change


def parse(words):
    command = get_command(app)
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("redfirst", words).close()


@pytest.mark.slow
@pytest.mark.parametrize("page", COMMANDS)
def test_the_commands_of_a_page_work(page, tmp_path, monkeypatch):
    with ExitStack() as stack:
        reader = Reader(tmp_path, stack, monkeypatch)
        globals().get(f"prepare_{page.replace('-', '_')}", lambda reader: None)(reader)
        in_a_clone = any("examples/" in command for command in COMMANDS[page])
        shell = stack.enter_context(Shell(ROOT if in_a_clone else reader.repo, tmp_path / "printed"))
        for command in COMMANDS[page]:
            if any(re.search(pattern, command) for pattern in NOT_RUN):
                if command.startswith("redfirst "):
                    parse(shlex.split(command)[1:])
            elif ready := SERVERS.get(" ".join(command.split()[:3])):
                shell.leave_running(reader.adapted(command), log := tmp_path / "server.log")
                until(lambda ready=ready, log=log: ready in log.read_text())
                reader.printed += log.read_text()
            else:
                code, printed = shell.type(reader.adapted(command))
                reader.printed += printed
                wanted, said = next((x for key, x in ENDINGS.items() if re.search(key, command)), (0, ""))
                assert (code, bool(re.search(said, printed, re.DOTALL))) == (wanted, True), f"{command}\n{printed}"


def test_the_commands_of_the_tutorial_parse():
    commands = [command for command in TUTORIAL if command.startswith("redfirst ")]
    assert commands
    for command in commands:
        parse(shlex.split(command)[1:])


def test_the_example_of_a_gate_works(monkeypatch):
    blocks = re.findall(r"(?ms)^ *```python\n(.*?)^ *```", PAGES["architecture"].read_text())
    gate_file, test_file = {"__package__": "redfirst.policies.gates"}, {}
    exec(dedent(blocks[0]), gate_file)
    monkeypatch.setitem(GATES, "one-file", gate_file["ONE_FILE"])
    exec(dedent(blocks[1]), test_file)
    assert [row.allowed for row in test_file["ROWS"]] == [True, False]
    for row in test_file["ROWS"]:
        test_file["test_gates"](row)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_index_leads_to_every_page():
    broken = []
    for page in (INDEX, *PAGES.values()):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    index = INDEX.read_text()
    assert [name for name, page in PAGES.items() if f"{page.name})" not in index] == []

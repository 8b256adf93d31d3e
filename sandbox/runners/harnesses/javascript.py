"""Vitest and Jest. Each test file gets a canary of its own, since each has its own `expect`."""

import json
import posixpath
import re
import secrets
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....policies.errors import DependencyFailed
from ....policies.facts import CaseResult, Failure
from ....policies.paths import language_of
from ...backends.protocol import Completed
from .harness import Reported, Staged
from .script_events import Case, Event, Events, read_events
from .stacks import load_failure, plain
from .suite import Suite, manifest, section

REPORTERS = Path(__file__).resolve().parent / "reporters"
_MOST_RESTARTS = 8
_DECLARES_TESTS = re.compile(r"^(?:describe|suite|it|test)\s*[.(]", re.MULTILINE)
_IMPORTS_GLOBALS = re.compile(r"""\bfrom\s*["']@jest/globals["']""")
_KEPT_OPTIONS = ("--config", "-c", "--root", "--rootDir", "--dir", "--env", "--environment", "--project", "--mode")
_OPTIONS = {
    "vitest": (
        *("--run", f"--reporter={REPORTERS / 'vitest.mjs'}", "--no-file-parallelism", "--allowOnly", "--bail=0"),
        *("--retry=0", "--coverage.enabled=false", "--typecheck.enabled=false", "--passWithNoTests"),
    ),
    "jest": (
        *(
            "--ci",
            f"--reporters={REPORTERS / 'jest.cjs'}",
            "--runInBand",
            "--bail=0",
            "--coverage=false",
            "--forceExit",
        ),
        *("--testLocationInResults", "--watchman=false", "--watchAll=false", "--passWithNoTests"),
    ),
}
_NAMES = ("test", "expect", "beforeEach", "afterEach")


class ScriptHarness:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite

    def run(self, staged: Staged, files: Sequence[str]) -> Reported:
        return _Session(self._suite, staged).run(files)


class _Session:
    """Starts the runner again for as long as that can tell more: after a hang or a crash, or to plant a canary."""

    def __init__(self, suite: Suite, staged: Staged) -> None:
        self._suite = suite
        self._staged = staged
        self._places = staged.places
        self._canary = f"keeps {secrets.token_hex(6)}"
        self._originals: dict[str, bytes] = {}
        self._focused: set[str] = set()
        self._fatal: dict[tuple[str, str], Failure] = {}  # by file and full name
        self._reports: dict[str, list[Event]] = {}

    def run(self, files: Sequence[str]) -> Reported:
        for path in filter(self._looks_like_tests, files or self._places.files):
            self._plant(path)
        scope = files
        said = ""
        for _ in range(_MOST_RESTARTS):
            done = self._start(scope)
            events = read_events(self._staged.scratch / "events", self._places)
            died = self._note_deaths(events, done)
            self._reports |= {path: found for path, found in events.files.items() if path not in died}
            stopped = done.exit_code and not (events.files or done.timed_out)
            said = plain(done.stderr + done.stdout)[-2000:] if stopped else ""
            replanted = [path for path in events.files if path not in died and self._replant(path)]
            if done.timed_out or not (died or replanted):
                break
            unreported = [path for path in files if path not in self._reports or path in (*died, *replanted)]
            scope = unreported if died else replanted
        reported = self._reported()
        if said:
            for path in [path for path in files if path not in self._reports] or ["."]:
                reported.unloadable[path] = load_failure(said, "StartError")
        return reported

    def _looks_like_tests(self, path: str) -> bool:
        """A helper must get no canary. A test file that this misses gets one in a second run."""
        is_script = language_of(path) == "javascript" and self._places.classes.of(path) == "tests"
        return is_script and _DECLARES_TESTS.search(self._staged.text(path)) is not None

    def _plant(self, path: str) -> None:
        """At the end of the file, so that its lines keep their numbers."""
        file = self._places.stage / path
        if file.is_symlink() or not file.is_file() or file.resolve() != file:
            return
        text = self._originals.setdefault(path, file.read_bytes())
        imported = self._suite.kind == "vitest" or _IMPORTS_GLOBALS.search(text.decode(errors="replace"))
        source = "vitest" if self._suite.kind == "vitest" else "@jest/globals"
        # The file may have its own `expect`, such as Chai's.
        form = "{0}_redfirst" if imported else '(globalThis.{0} ?? require("@jest/globals").{0})'
        test, expect, before, after = map(form.format, _NAMES)
        mark = "globalThis.process?.redfirstMark?."
        lines: list[str] = []
        if imported:
            aliases = ", ".join(f"{name} as {name}_redfirst" for name in _NAMES)
            lines.append(f'import {{ {aliases} }} from "{source}";')
        if path in self._focused:
            test += ".only"
        lines += [
            f";{before}(() => {{ {mark}({json.dumps(path)}, {expect}.getState?.().currentTestName ?? ''); }});",
            f"{after}(() => {{ {mark}(); }});",
            f"{test}('{self._canary}', () => {{ {expect}(1 + 1).toBe(3); }});",
        ]
        file.unlink()
        file.write_bytes(text + "".join(f"\n// @ts-ignore\n{line}" for line in lines).encode() + b"\n")

    def _replant(self, path: str) -> bool:
        """Whether the file has a better canary now. Beside a test marked `only`, the canary needs that mark too."""
        cases = [case for report in self._reports[path] for case in report.tests]
        if path in self._focused or not any(case.status == "passed" for case in cases):
            return False
        if path in self._originals:
            if self._canaries(cases) != {"skipped"}:
                return False
            self._focused.add(path)
        self._plant(path)
        return True

    def _canary_failed(self, cases: Sequence[Case]) -> bool:
        statuses = self._canaries(cases)
        return bool(statuses) and statuses <= {"failed", "error"}

    def _canaries(self, cases: Sequence[Case]) -> set[str]:
        return {case.status for case in cases if case.titles[-1:] == [self._canary]}

    def _note_deaths(self, events: Events, done: Completed) -> set[str]:
        """The files in which a test took its process with it. That test is left out of the next start."""
        died: set[str] = set()
        for path, name in events.unfinished.items():
            cases = [case for report in events.files.get(path, ()) for case in report.tests]
            if done.timed_out or self._canary_failed(cases) or (path, _flat(name)) in self._fatal:
                continue
            if path == events.hung:
                told = f"The test was stopped after {self._staged.test_seconds:g} seconds."
                failure = Failure(kind="timeout", message=told, text=told)
            else:
                failure = Failure(kind="crash", text=f"Node.js ended in mid-test.\n{plain(done.stderr)[-1500:]}")
            self._fatal[path, _flat(name)] = failure
            died.add(path)
        return died

    def _reported(self) -> Reported:
        reported = Reported(canary_failed=bool(self._reports))
        for path, reports in self._reports.items():
            for report in reports:
                cases = [case for case in report.tests if case.titles[-1:] != [self._canary]]
                if report.problem and not report.tests:
                    reported.unloadable[path] = report.problem.of_loading(self._places)
                if any(case.status == "passed" for case in cases) and not self._canary_failed(report.tests):
                    reported.canary_failed = False
                for case in cases:
                    test = reported.name(path, case.titles)
                    fatal = self._fatal.get((path, _flat(" ".join(case.titles))))
                    if fatal:
                        reported.results.append(CaseResult(id=test, status="failed", failure=fatal))
                    else:
                        reported.results.append(case.result(test, self._places))
        return reported

    def _start(self, files: Sequence[str]) -> Completed:
        suite = self._suite
        events = self._staged.scratch / "events"
        events.unlink(missing_ok=True)
        package = suite.path("package.json")
        text = self._staged.text(package).encode() if package in self._places.files else None
        script = str(section(manifest(text, package), "scripts").get("test", ""))
        arguments = list(_OPTIONS[suite.kind])
        if self._fatal:
            names = ("(?: > |\\s+)".join(map(_escaped, name.split(" "))) for _, name in self._fatal)
            arguments.append(f"--testNamePattern=^(?!\\s*(?:{'|'.join(names)})$)")
        if files:
            if suite.kind == "jest":
                arguments.append("--runTestsByPath")
            arguments += [str(self._places.stage / path) for path in files]
        node_options = f"--require {json.dumps(str(REPORTERS / 'watchdog.cjs'), ensure_ascii=False)}"
        if "--experimental-vm-modules" in script:
            node_options += " --experimental-vm-modules"
        variables = {
            "NODE_OPTIONS": node_options,
            "REDFIRST_EVENTS": str(events),
            "REDFIRST_TEST_SECONDS": str(self._staged.test_seconds),
        }
        command = suite.command or shlex.join(self._program(script))
        done = self._staged.run(["/bin/sh", "-c", f'{command} "$@"', "sh", *arguments], variables)
        if done.exit_code == 127 and not events.exists():
            remedy = f"Add {suite.kind} to the devDependencies of {package}, or set `test_command`."
            raise DependencyFailed(f"{suite.kind} does not start: {done.stderr.strip()[-300:]}.", remedy)
        return done

    def _program(self, script: str) -> Iterator[str]:
        """With what the `test` script says about where the tests and their configuration are."""
        try:
            words = shlex.split(script)
        except ValueError:
            words = []
        yield from ["react-scripts", "test"] if "react-scripts" in words else [self._suite.kind]
        own = next((at for at, word in enumerate(words) if self._suite.kind in posixpath.basename(word)), len(words))
        for word, following in zip(words[own:], [*words[own + 1 :], ""], strict=False):
            if word in ("&&", "||", ";", "|"):
                return
            if word.partition("=")[0] in _KEPT_OPTIONS:
                yield from [word] if "=" in word else [word, following]
            elif word == "--globals":
                yield word


def _flat(name: str) -> str:
    """A test's full name, whichever way the runner joins its parts."""
    return " ".join(word for word in name.split() if word != ">")


def _escaped(word: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", word)

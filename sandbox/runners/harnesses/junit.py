"""Maven, and any other command that writes JUnit XML."""

import hashlib
import os
import secrets
import shlex
from collections.abc import Sequence
from pathlib import Path

from ....policies.errors import BadInput, DependencyFailed
from ....policies.paths import matches
from ...backends.protocol import Completed
from ...files import read_untrusted, remove
from . import java
from .harness import Reported, Staged
from .junit_xml import read_report
from .stacks import Places, load_failure, plain
from .suite import Suite
from .toolchain import missing

_MOST_BYTES = 64_000_000
_SUREFIRE = ("**/surefire-reports/TEST-*.xml",)
_USUAL_NAMES = ("TEST-*.xml", "junit*.xml")
# Checks of style would trip over the canary, and are not tests.
MAVEN_OPTIONS = (
    *("--batch-mode", "-Dmaven.test.failure.ignore=true", "-DfailIfNoTests=false", "-DtrimStackTrace=false"),
    *("-Dsurefire.failIfNoSpecifiedTests=false", "-Dsurefire.rerunFailingTestsCount=0", "-Drat.skip", "-Djacoco.skip"),
    *("-Dcheckstyle.skip", "-Dspotless.check.skip", "-Dlicense.skip", "-Dspring-javaformat.skip", "-Dfmt.skip"),
)


class JunitHarness:
    def __init__(self, suite: Suite, home: Path) -> None:
        self._suite = suite
        self._home = home

    def run(self, staged: Staged, files: Sequence[str]) -> Reported:
        for stale in self._reports(staged.places):
            remove(staged.places.stage / stale)
        for path in staged.places.files:
            if f"/{path}".endswith("/pom.xml"):  # committed classes need not match
                remove(staged.places.stage / f"{path.removesuffix('pom.xml')}target")
        name = f"Keeps{secrets.token_hex(6)}Test"
        ours = [path for path in staged.places.files if path.endswith(".java") and _is_ours(path, self._suite.folder)]
        canaries = java.canaries(ours, staged.text, name)
        for canary in canaries:
            (staged.places.stage / canary.path).write_text(canary.code, encoding="utf-8")
        done = staged.run(self._command(files, canaries), {})
        paths = [*staged.blobs, *(canary.path for canary in canaries)]
        places = Places(staged.places.stage, self._suite.folder, paths, staged.places.classes)
        reported = Reported()
        for report in self._reports(places):
            data = read_untrusted(places.stage / report, _MOST_BYTES)
            if _is_committed(data, staged):
                continue
            try:
                read_report(data, report, places, reported)
            except BadInput:
                if not done.timed_out:  # at the time limit, a report may be half written
                    raise
        if not done.timed_out:
            self._explain(reported, done, places, files)
        _count_canaries(reported, canaries)
        return reported

    def _command(self, files: Sequence[str], canaries: Sequence[java.Canary]) -> list[str]:
        named = [*files, *(canary.path for canary in canaries)] if files else []
        if self._suite.command:
            relative = shlex.join(f"./{os.path.relpath(path, self._suite.folder)}" for path in named)
            return ["/bin/sh", "-c", self._suite.command.replace("{tests}", relative)]
        command = ["mvn", "--offline", f"-Dmaven.repo.local={self._home / '.m2/repository'}", *MAVEN_OPTIONS]
        if files:
            classes = {path.rpartition("/")[2].rpartition(".")[0] for path in named}
            with_nested = ",".join(f"{name},{name}$*" for name in sorted(classes))
            command.append(f"-Dtest={with_nested}")
        return [*command, "test"]

    def _reports(self, places: Places) -> list[str]:
        """Links are not followed, so a report is always a file of the stage."""
        suite = self._suite
        top = places.stage / suite.folder
        if suite.reports:
            globs = (f"/{suite.reports.removeprefix('./')}",)
        elif suite.kind == "maven":
            globs = _SUREFIRE
        else:
            globs = _USUAL_NAMES
        found: list[str] = []
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != "node_modules"]
            paths = (Path(folder, name) for name in names if name.endswith(".xml"))
            found += [
                path.relative_to(places.stage).as_posix()
                for path in paths
                if matches(path.relative_to(top).as_posix(), globs) and not path.is_symlink()
            ]
        return sorted(found)

    def _explain(self, reported: Reported, done: Completed, places: Places, files: Sequence[str]) -> None:
        """Why the command stopped early, if it did."""
        output = plain(done.stdout + done.stderr)
        if done.exit_code == 127 and not reported.results:
            if self._suite.kind == "maven":
                raise missing("mvn", "the sandbox does not have")
            remedy = "Install what it runs, or with Docker set `image` to one that has it."
            raise DependencyFailed(f"`test_command` does not start: {output.strip()[-300:]}.", remedy)
        errors = java.compile_errors(places, output) if done.exit_code else {}
        reported.unloadable |= errors
        if errors and not reported.results:
            # One file that does not compile keeps all the others from running.
            stopped = load_failure("\n".join(failure.message for failure in errors.values()), "BuildStopped")
            reported.unloadable |= {path: stopped for path in files or ["."] if path not in errors}
        elif not reported.results and (done.exit_code or self._suite.kind != "maven"):
            where = self._suite.reports or " or ".join(_SUREFIRE if self._suite.kind == "maven" else _USUAL_NAMES)
            said = f"The command ended with code {done.exit_code}, and wrote no new report of a test to {where}."
            reported.unloadable["."] = load_failure(f"{said}\n{output[-1500:]}", "NoReport")


def _count_canaries(reported: Reported, canaries: Sequence[java.Canary]) -> None:
    """A build may select tests by group or by list, and so leave a canary out. One that ran must have failed."""
    paths = {canary.path: canary.root for canary in canaries}
    planted = [result for result in reported.results if result.id.partition("::")[0] in paths]
    reported.results = [result for result in reported.results if result not in planted]
    roots = tuple(paths[result.id.partition("::")[0]] for result in planted)
    alive = all(result.status == "failed" for result in planted)
    covered = bool(roots) and all(result.id.startswith(roots) for result in reported.results)
    reported.canary_failed = alive and covered
    reported.unguarded = alive and not covered


def _is_committed(data: bytes, staged: Staged) -> bool:
    """A command may copy a report that the repo holds."""
    blob = b"blob %d\0%b" % (len(data), data)
    hashes = {hashlib.sha1(blob, usedforsecurity=False).hexdigest(), hashlib.sha256(blob).hexdigest()}
    return bool(data) and not hashes.isdisjoint(staged.blobs.values())


def _is_ours(path: str, folder: str) -> bool:
    return (folder == "." or path.startswith(f"{folder}/")) and "/target/" not in f"/{path.partition('/src/')[0]}/"

"""Builds the environment, runs the whole suite once, and says what it found."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ....policies.causes import Cause, causes
from ....policies.errors import BadInput
from ....policies.facts import SuiteRun
from ....sandbox import services
from ....sandbox.environments.environment import Environment
from ....sandbox.git.repository import Repository
from ...runs import remedies
from ...runs.context import Context, Listener
from ...runs.lifecycle import open_run, record_start, result_of, seal
from ...runs.working_tree import is_bare
from ...settings import Resolved, resolve
from . import save
from .result import FailureGroup, InitResult, Proposed

_MOST_NAMED = 5
_UNCOMMITTED = "Other commands read the settings from the last commit, so commit {}."


def init(
    repo: Path, *, write: bool = False, flags: Mapping[str, object], listener: Listener | None = None
) -> InitResult:
    repository = Repository(repo)
    head = repository.resolve()
    if write and is_bare(repository):
        raise BadInput(f"{repository.path} has no working tree to write to.", "Run `--write` in a checkout.")
    resolved = _settings(repository, head, flags)
    with open_run(repository.path, resolved.settings, listener) as context:
        _ = context.sandbox  # raises if it cannot be used
        context.copy_repo(head)
        record_start(context, "init", base=head, inputs={"write": write}, model=resolved.settings.model)

        def work() -> InitResult:
            result = _examine(context, flags)
            if not (write and result.settings):
                return result
            file = save.save(repository.path, result.settings)
            notes = (*result.notes, _UNCOMMITTED.format(file.name))
            return result.model_copy(update={"written": str(file), "notes": notes})

        result = result_of(context, InitResult, work, if_spent="The suite was not run to its end.")
        return seal(context, result, notes=tuple(dict.fromkeys([*resolved.notes, *result.notes])))


def _settings(repository: Repository, head: str, flags: Mapping[str, object]) -> Resolved:
    """The working tree's, so that a setting can be tried before it is committed."""
    committed = partial(repository.read, head)
    resolved = resolve(flags, lambda name: save.working_copy(repository.path, name) or committed(name))
    own = save.working_copy(repository.path, "redfirst.toml")
    if own is None or own.split() == (committed("redfirst.toml") or b"").split():
        return resolved
    return resolved.model_copy(update={"notes": (*resolved.notes, _UNCOMMITTED.format("redfirst.toml"))})


def _examine(context: Context, flags: Mapping[str, object]) -> InitResult:
    tree = context.workspace.base_tree
    environment = context.environment_of(tree)
    run = context.executor_in(environment).run_tests(tree, [], purpose="the whole suite")
    counts = Counter(result.status for result in run.results)
    found = causes(run)
    groups = tuple(_group(cause, environment, context.settings.services) for cause in found)
    passed = counts["passed"] + counts["xpassed"] if run.trusted else 0
    proposed = _proposed(context, environment, found, flags)
    return InitResult(
        outcome="ready" if passed else "error",
        reason=_reason(run, passed, groups),
        passed=passed,
        failed=counts["failed"],
        errors=counts["error"] + len(run.collection_errors),
        skipped=counts["skipped"] + counts["xfailed"],
        no_time=len(run.unreported) if run.out_of_time else 0,
        command=environment.command if environment.command_source else context.settings.test_command,
        command_source=environment.command_source or None,
        causes=groups,
        settings=proposed,
        notes=(*environment.notes, *_remarks(context, run, proposed)),
        exit_code=0 if passed else 3,
    )


def _group(cause: Cause, environment: Environment, running: Sequence[str]) -> FailureGroup:
    return FailureGroup(
        cause=cause.summary,
        count=len(cause.tests),
        tests=cause.tests[:_MOST_NAMED],
        example=cause.example.text[-2000:],
        remedy=remedies.remedy(cause, environment, running),
    )


def _reason(run: SuiteRun, passed: int, groups: Sequence[FailureGroup]) -> str:
    if passed and run.out_of_time:
        return f"Of the {len(run.results)} tests that there was time for, {passed} passed."
    if passed:
        total = len(run.results) + len(run.unreported)
        return f"{passed} of {total} tests pass." if total > 1 else "The one test passes."
    if any(result.status == "passed" for result in run.results):
        return "A planted test that must fail did not, so no pass can be believed. Find what rewrites the results."
    if groups:
        return f"{groups[0].cause}\nNo test passes. {groups[0].remedy}"
    if run.out_of_time:
        return "No test had ended when the time ran out. Raise `suite_seconds` in your own settings."
    if run.results:
        return "Every test is skipped. Give what they wait for as `services`, `setup` or variables in `test_command`."
    return "No test was found. If the repo has some, give `test_command`; if not, `redfirst strengthen` writes them."


def _proposed(context: Context, environment: Environment, found: list[Cause], flags: Mapping[str, object]) -> Proposed:
    """Only what the repo's settings do not say yet."""
    settings = context.settings
    proposed: Proposed = {}
    if settings.project and flags.get("project"):
        proposed["project"] = settings.project
    # The Python of an older day belongs with that day's dependencies, which are chosen afresh.
    if environment.python_version and not environment.as_of:
        proposed["python"] = environment.python_version
    missing = [remedies.missing_service(cause, settings.services) for cause in found]
    needed = [name for name in missing if name]
    is_plain = re.match(r"(python -m )?pytest\b", environment.command)  # its arguments are read afresh each time
    if not settings.test_command and not is_plain and (environment.passed or needed):
        proposed["test_command"] = environment.command
    if needed:
        proposed["services"] = list(dict.fromkeys([*settings.services, *needed]))
    return proposed


def _remarks(context: Context, run: SuiteRun, proposed: Proposed) -> list[str]:
    remarks: list[str] = []
    if run.out_of_time and run.results:
        remarks.append("The suite outlasts `suite_seconds`. Other commands run the tests nearest to their work first.")
    workspace = context.workspace
    known = services.declared(workspace.blobs(workspace.base_tree), partial(workspace.read, workspace.base_tree))
    unused = [name for name in known if name not in (*context.settings.services, *proposed.get("services", ()))]
    if unused and any(result.status == "skipped" for result in run.results):
        remarks.append(f"The repo's own set-up starts {' and '.join(unused)}. `services` may let skipped tests run.")
    return remarks

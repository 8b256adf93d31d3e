"""Finds out by one short run whether the target of new tests lacks something, before anything is measured."""

import ast

from ...agents.code.index.graph import ImportGraph
from ...agents.code.syntax import functions_in
from ...agents.executor.project import Project
from ...agents.executor.suite_faults import require_suite, suite_fault
from ...agents.executor.targets import target_files
from ...policies.causes import Cause, causes
from ...policies.errors import BadInput, DependencyFailed
from ...policies.facts import SuiteRun
from ..runs.context import Context
from ..runs.remedies import is_of_the_network, missing_service, missing_variable, remedy

_MOST_MODULES = 5
_FIRST_TESTS = 2
_STAGING = 0.15  # seconds around a run that it does not count itself
_PURPOSE = "try the target"


class UnusableTarget(BadInput):
    """Its remedy is a commit or another setting, which a resumed run would not see."""


class UnusableSuite(DependencyFailed):
    """Likewise."""


def require_usable_target(context: Context, target: str) -> None:
    """It is imported as a test would import it. If a test of its own passes, what it needs is there after all."""
    project = context.project
    codebase, base = project.codebase, project.workspace.base_tree
    paths = target_files(project, target)
    if context.environment.fault and (cause := suite_fault(project.executor, codebase, base)):
        if _is_lack(context, cause):
            raise UnusableSuite(f"{_said(cause)} Because of this, the suite cannot run.", _remedy(context, cause))
        return
    modules = [name for name in map(codebase.module_name, paths) if name and not name.endswith("__main__")]
    if not modules or len(paths) > _MOST_MODULES:
        return
    distances = ImportGraph(codebase.links).distances(paths)
    own = [path for path, steps in distances.items() if steps == 1 and codebase.is_test(path)]
    nearest = own or [path for path in distances if codebase.is_test(path)]
    probe = codebase.new_test_path("importing the target", nearest)
    code = "".join(f"def test_{number}():\n    import {name}\n" for number, name in enumerate(modules))
    tree = project.workspace.overwrite(base, {probe: code.encode()})
    run = project.run(tree, [probe, *_first_tests(project, own)], _PURPOSE)
    imports, tests = _split(run, probe)
    if tests.having("passed"):  # so it has paid for their set-up too
        project.short_run_seconds = run.seconds + _STAGING
    does_import = bool(imports.having("passed"))
    suspected = [cause for cause in causes(tests) if _is_lack(context, cause)] if does_import else causes(imports)
    if tests.having("passed") or not suspected:
        return
    if nearest and project.once(base, nearest, _PURPOSE).having("passed"):
        return
    cause = suspected[0]
    if does_import:
        raise UnusableTarget(f"No test of {target} passes. {_said(cause)}", _remedy(context, cause))
    if not _is_lack(context, cause):
        require_suite(project.executor, codebase, base)
    raise UnusableTarget(f"{target} does not import. {_said(cause)}", _remedy(context, cause))


def _is_lack(context: Context, cause: Cause) -> bool:
    """Of a server or of a setting."""
    service = missing_service(cause, context.settings.services)
    is_unconfigured = cause.example.type == "ImproperlyConfigured" or missing_variable(cause.example)
    return bool(service or is_unconfigured or is_of_the_network(cause))


def _first_tests(project: Project, files: list[str]) -> list[str]:
    for path in files:
        functions = functions_in(project.workspace, project.workspace.base_tree, path)
        # One with parameters may stand for hundreds.
        names = [name for name, node in functions.items() if "parametrize" not in ast.unparse(node)]
        if tests := [f"{path}::{name}" for name in names if name.rpartition("::")[2].startswith("test")]:
            return tests[:_FIRST_TESTS]
    return []


def _split(run: SuiteRun, probe: str) -> tuple[SuiteRun, SuiteRun]:
    """The results of the probe, and the others."""
    own = tuple(result for result in run.results if result.id.startswith(f"{probe}::"))
    others = tuple(result for result in run.results if result not in own)
    return run.model_copy(update={"results": own, "collection_errors": {}}), run.model_copy(update={"results": others})


def _said(cause: Cause) -> str:
    return f"{cause.summary.rstrip('.')}."


def _remedy(context: Context, cause: Cause) -> str:
    services = context.settings.services
    if service := missing_service(cause, services):
        return f'It needs a server. Commit a redfirst.toml with services = ["{service}"], and redfirst will start one.'
    if is_of_the_network(cause):
        return "Tests have no network, and redfirst cannot start that server. Choose a target that does without it."
    return remedy(cause, context.environment, services)

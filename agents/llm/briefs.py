"""Each agent's opening messages, filled in from the templates in `prompts/`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from langchain_core.messages import HumanMessage, SystemMessage

from ...policies.app import IN_BROWSER, support_folder
from ...policies.engine import gates_for
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait, known
from ...policies.paths import PATH_CLASSES
from ..implementer import suspects
from ..job import Job, Plan, Submission
from ..test_writer.app.explore import fresh_path
from . import excerpts, missed, neighbours, versions
from .conversation import Conversation
from .loop import model_of
from .render import clip, fence, fold_tracebacks, render_run

_BROWSER_GUIDE = """\
Tests that need a browser go in the sub-package `in_browser`. Its fixture `page` is a Playwright page (sync API) on a
freshly started app, and `page.goto("/notes")` takes a path. `from .pages import settle, sign_in`:
`sign_in(page, app, "name")` signs a test user in, and `settle(page)` waits until the page's requests have ended.
Locate with `get_by_role` and `get_by_label`, check with `expect(...)`, and never sleep."""


def fill(name: str, /, **values: str) -> str:
    """A variable without a value, or a value without a variable, is an error."""
    template = Template(Path(__file__).parent.joinpath("prompts", f"{name}.md").read_text(encoding="utf-8"))
    if unused := values.keys() - template.get_identifiers():
        raise KeyError(f"{name}.md has no {sorted(unused)}")
    for absent in (name for name, value in values.items() if not value):
        template.template = template.template.replace(f"\n${absent}\n\n", "\n")
    return template.substitute(values).strip()


def for_planner(job: Job, draft: Plan, skills: Mapping[str, str]) -> Conversation:
    """For a planner that has to find the code."""
    task = fill(
        "planner-task",
        issue=_issue(job),
        skills=_skills(skills),
        suggested=draft.skill,
        layout=excerpts.layout(job.codebase),
    )
    return _opening(fill("planner"), task)


def for_choice_of_skill(job: Job, draft: Plan, skills: Mapping[str, str]) -> Conversation:
    """For a planner that need not read the code, since the test-writer is about to."""
    places = [f"{place.path}::{place.symbol}".removesuffix("::") for place in draft.locations]
    task = fill(
        "planner-skill-task",
        issue=_issue(job, 2500),
        skills=_skills(skills),
        suggested=draft.skill,
        places=fence("files", "\n".join([*places, *draft.nearest_tests])),
    )
    return _opening(fill("planner-skill"), task)


def _skills(skills: Mapping[str, str]) -> str:
    return "\n".join(f"- {name}: {' '.join(about.split())}" for name, about in skills.items())


def for_test_writer(job: Job, lead: str = "") -> Conversation:
    codebase = job.codebase
    is_python = codebase.language == "python"
    adds = has_trait(gates_for(job.phase.gates, after_red=False), Trait.ADDS_STRENGTH)
    code, gaps = missed.code_and_gaps(job, _room(job, 24_000)) if adds else ("", "")
    reproduces = is_red(job) and job.support is None
    if reproduces:
        near = f"{neighbours.with_its_run(job)}\n{versions.installed(job)}".strip()
    else:
        near = neighbours.Neighbour(job).excerpt()
    task = fill(
        "test-writer-task",
        issue=_issue(job),
        plan=_plan(job.plan),
        code=code or excerpts.focal_code(codebase, job.plan, _room(job, 5000 if reproduces else 8000)),
        gaps=gaps,
        packages=", ".join(codebase.packages[:5]) or "not known",
        neighbours=near,
        place=_place(job, beside_old_tests=reproduces),
        lead=lead,
        feedback=f"{_earlier(job.feedback)}\n\n{_in_place(job)}".strip(),
    )
    red = red_brief(job) or (fill("passing") if adds else "")
    if codebase.base_class:
        red += "\n\n" + fill("test-classes", base_class=codebase.base_class)
    if not is_python:
        red += "\n\n" + fill({"JavaScript": "javascript", "Java": "java"}.get(codebase.language, "other-language"))
    return _opening(fill("test-writer", red=red, phase=phase_brief(job)), task)


def _place(job: Job, *, beside_old_tests: bool) -> str:
    codebase, path = job.codebase, suggested_path(job)
    if beside_old_tests and codebase.test_files:
        return fill("place", path=path)
    near = [path for path in job.plan.nearest_tests if path in codebase.files]
    return fill("place-new", path=path, style=codebase.test_style(near) if codebase.language == "python" else "their")


def red_brief(job: Job) -> str:
    """What makes this phase's failing test count, and how to write one of a running app."""
    if not is_red(job):
        return ""
    told = fill("found" if _is_search(job) else "red")
    support = job.support
    if has_trait(job.phase.gates, Trait.MAY_PASS):
        told += "\n\nHere a test that passes is a good result too: test what was asked, and submit it however it ends."
    if support is None:
        return told
    settings = fence("settings", support.app.model_dump_json(by_alias=True, exclude_defaults=True))
    browser = _BROWSER_GUIDE if support.browser else ""
    app_guide = fill("app", folder=support.folder, browser=browser, settings=settings)
    return f"{told}\n\n{app_guide}"


def suggested_path(job: Job) -> str:
    title = job.issue.title or Path(job.target or "").stem.removeprefix("test_")
    if job.support is None:
        return job.codebase.new_test_path(title, job.plan.nearest_tests)
    stem = "_".join(["test", *re.findall(r"[a-z0-9]+", (title or job.plan.skill).lower())[:6]])
    return fresh_path(job, stem, sub=IN_BROWSER if job.support.browser else "")


def for_implementer(job: Job) -> Conversation:
    failure = "No test is frozen."
    if job.frozen_tests:
        run = job.executor.run_tests(job.start_tree, job.frozen_tests, purpose="show the implementer the failure")
        failure = fence("output", render_run(run))
    task = fill(
        "implementer-task",
        issue=_issue(job),
        plan=_plan(job.plan),
        tests=excerpts.frozen_tests(job, job.start_tree, job.frozen_files),
        failure=failure,
        code=excerpts.focal_code(job.codebase, job.plan, _room(job, 14_000), imports=True),
        feedback=_earlier(job.feedback),
    )
    return _opening(fill("implementer", phase=phase_brief(job)), task)


def for_trial(job: Job) -> Conversation:
    """Far shorter than the brief for a fix that is delivered."""
    run = job.executor.run_tests(job.start_tree, job.frozen_tests, purpose="find the code to fix", trace=True)
    plan = suspects.plan_from(job, run.having("failed"))
    task = fill(
        "trial-task",
        issue=_issue(job, 4000),
        tests=excerpts.frozen_tests(job, job.start_tree, job.frozen_files),
        failure=fence("output", clip(render_run(run), 1500)),
        code=excerpts.focal_code(job.codebase, plan, _room(job, 5000)),
    )
    return _opening(fill("trial", steps=str(job.budget.steps)), task)


def for_reviewer(submission: Submission) -> Conversation:
    job = submission.job
    of_tests = job.phase.agent == "test-writer"
    if of_tests:
        fails = is_red(job) and any(result.status == "failed" for result in submission.run.results)
        if _is_search(job):
            questions = fill("review-found")
        elif fails:
            questions = fill("review-red")
        else:
            questions = fill("review-tests")
        code = excerpts.focal_code(job.codebase, job.plan, _room(job, 3500 if fails else 8000))
        oracle = submission.proposal.oracle
        context = f"The stated oracle is `{oracle}`.\n\n" if oracle else ""
        if submission.doubts:
            context += fill("review-doubts", doubts=fence("doubts", "\n".join(submission.doubts))) + "\n\n"
        if job.repairs:
            context += fill("review-repairs", repairs=fence("repairs", "\n".join(job.repairs))) + "\n\n"
        if fixtures := neighbours.fixtures_of(job.codebase, submission.proposal.tests):
            context += f"# The set-up that the tests' class already has\n{fixtures}\n\n"
        context += f"# The code under test\n{code}"
    else:
        questions = fill("review-fix")
        context = f"# The frozen tests\n{excerpts.frozen_tests(job, job.start_tree, job.frozen_files)}"
    diff = job.workspace.diff(job.given_tree, submission.tree, context=2 if of_tests else 30)
    if note := submission.proposal.note:
        context = f"# The author's note, which is only a claim\n{fence('note', note)}\n\n{context}"
    task = fill(
        "reviewer-task",
        issue=_issue(job),
        diff=fence("diff", clip(excerpts.lean_diff(diff), _room(job, 30_000))),
        plan=_plan(job.plan),
        run=fence("output", render_run(submission.run)),
        context=context,
        feedback=_earlier(job.feedback[-2:]),
    )
    return _opening(fill("reviewer", gates=_gates(job), questions=questions, instructions=_instructions(job)), task)


def verdict(job: Job) -> str:
    return fill("came-back", reason=fence("reason", clip(job.feedback[-1], 6000)))


def _opening(system: str, task: str) -> Conversation:
    return Conversation([SystemMessage(f"{system}\n\n{fill('conduct')}"), HumanMessage(task)])


def _room(job: Job, wanted: int) -> int:
    """Characters for one part of a prompt: at most a sixth or so of the window."""
    return min(wanted, model_of(job).context_tokens * 2 // 3)


def _issue(job: Job, longest: int = 24_000) -> str:
    target = f"\nThe user points at {job.target}." if job.target else ""
    if not job.issue.text:
        return f"There is none.{target}"
    return fence("issue", clip(fold_tracebacks(job.issue.text), _room(job, longest))) + target


def _plan(plan: Plan) -> str:
    notes = {"Trigger": plan.trigger, "Expected": plan.expected, "Actual": plan.actual}
    text = "\n".join(f"{name}: {note}" for name, note in notes.items() if note)
    if not text:
        return ""
    return f"# The planner's hand-over (on what should happen, the issue has the last word)\n{fence('plan', text)}"


def is_red(job: Job) -> bool:
    return has_trait(job.phase.gates, Trait.RED)


def _is_search(job: Job) -> bool:
    return has_trait(job.phase.gates, Trait.SEARCH)


def _gates(job: Job) -> str:
    """What the gates that will be applied ask for, as a list."""
    on_the_app = any(map(support_folder, job.frozen_tests))
    lines: list[str] = []
    for gate in known(gates_for(job.phase.gates, after_red=bool(job.frozen_tests))):
        if gate.python_only and job.codebase.language != "python":
            continue
        if gate.not_on_the_app and on_the_app:
            continue
        lines.append(f"- {gate.means}")
    return "\n".join(lines)


def _instructions(job: Job) -> str:
    """A section that is headed with another phase's name is for that phase's agent."""
    others = {name.lower() for name in job.other_phases}
    sections = re.split(r"^(?=## )", job.instructions, flags=re.MULTILINE)
    return "".join(part for part in sections if part.partition("\n")[0][3:].strip().lower() not in others).strip()


def phase_brief(job: Job) -> str:
    return fill(
        "phase",
        name=job.phase.name,
        may_edit=", ".join(map(_describe_editable, job.phase.may_edit)),
        frozen=", ".join(job.frozen_files) or "none",
        gates=_gates(job),
        attempts=str(job.budget.attempts),
        instructions=_instructions(job),
    )


def _describe_editable(entry: str) -> str:
    return f"{entry} files" if entry in PATH_CLASSES else entry


def _in_place(job: Job) -> str:
    """An earlier strategy may have left part of the work done."""
    workspace = job.workspace
    diff = excerpts.lean_diff(workspace.diff(job.given_tree, workspace.snapshot()))
    return f"# Edits already made to the code shown above\n{fence('diff', clip(diff, 8000))}" if diff else ""


def _earlier(feedback: Sequence[str]) -> str:
    reasons = "\n".join(fence("reason", clip(reason, 2000)) for reason in feedback[-3:])
    return f"# Why earlier work in this phase came back\n{reasons}" if reasons else ""

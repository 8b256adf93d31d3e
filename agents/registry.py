"""The strategies that a skill can name. Each is imported only when it is used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Literal, TypeVar

from ..policies.events import Noted
from .job import Bench, Dispute, GiveUp, Job, Proposal, Strategy

T = TypeVar("T")
Need = Literal["model", "patch", "client"]


@dataclass(frozen=True)
class Registered:
    run: Strategy
    needs: Need | None = None


def with_tools(bench: Bench, strong: Callable[[ModuleType], T], otherwise: Callable[[], T]) -> T:
    """Work through the `tooled` package, unless there is no model or it turns out not to call tools."""
    if bench.model is None or not bench.model.uses_tools:
        return otherwise()
    from .models.client import ToolsUnsupported

    try:
        return strong(import_module(".tooled", __package__))
    except ToolsUnsupported:
        bench.record(Noted(text=f"{bench.model.name} does not call tools, so it gets short prompts instead."))
        return otherwise()


def _lazy(module: str, name: str) -> Strategy:
    return lambda job: getattr(import_module(module, __package__), name)(job)


def _model(name: str) -> Strategy:
    def run(job: Job) -> Proposal | GiveUp | Dispute:
        return with_tools(job.bench, lambda tooled: getattr(tooled, name)(job), lambda: _lazy(".oneshot", name)(job))

    return run


STRATEGIES: dict[str, dict[str, Registered]] = {
    "test-writer": {
        "from-report": Registered(_lazy(".mining", "from_report")),
        "draft": Registered(_lazy(".draft", "from_draft")),
        "cover": Registered(_lazy(".search", "cover")),
        "kill": Registered(_lazy(".search", "kill")),
        "find-oracles": Registered(_lazy(".oracles", "find_oracles")),
        "repair-all": Registered(_lazy(".flaky", "repair_all")),
        "repair-some": Registered(_lazy(".flaky", "repair_some")),
        "follow-all": Registered(_lazy(".updating", "follow_all")),
        "follow-some": Registered(_lazy(".updating", "follow_some")),
        "to-pytest": Registered(_lazy(".updating", "to_pytest")),
        "from-openapi": Registered(_lazy(".system.api", "from_openapi")),
        "from-scenario": Registered(_lazy(".system.scenarios", "from_scenario")),
        "audit-pages": Registered(_lazy(".system.accessibility", "audit_pages")),
        "try-defences": Registered(_lazy(".system.security", "try_defences")),
        "measure-cost": Registered(_lazy(".system.performance", "measure_cost")),
        "write-cases": Registered(_lazy(".cases.strategy", "write_cases")),
        "model": Registered(_model("write_tests"), "model"),
        "outside": Registered(_lazy(".outside", "from_outside"), "client"),
    },
    "implementer": {
        "patch": Registered(_lazy(".patch", "from_patch"), "patch"),
        "model": Registered(_model("implement"), "model"),
        "outside": Registered(_lazy(".outside", "from_outside"), "client"),
    },
}

"""The strategies that a skill can name. Each is imported only when it is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from .job import Dispute, GiveUp, Job, Proposal, Strategy

Need = Literal["model", "patch", "client"]
MINER = "from-report"


@dataclass(frozen=True)
class Registered:
    run: Strategy
    needs: Need | None = None


def _lazy(module: str, function: str) -> Strategy:
    def run(job: Job) -> Proposal | GiveUp | Dispute:
        strategy: Strategy = getattr(import_module(f".{module}", __package__), function)
        return strategy(job)

    return run


STRATEGIES: dict[str, dict[str, Registered]] = {
    "test-writer": {
        MINER: Registered(_lazy("test_writer.reproduce.strategy", "from_report")),
        "draft": Registered(_lazy("test_writer.draft", "from_draft")),
        "cover": Registered(_lazy("test_writer.unit.strategy", "cover")),
        "kill": Registered(_lazy("test_writer.unit.strategy", "kill")),
        "find-oracles": Registered(_lazy("test_writer.properties.strategy", "find_oracles")),
        "repair-all": Registered(_lazy("test_writer.flaky.strategy", "repair_all")),
        "repair-some": Registered(_lazy("test_writer.flaky.strategy", "repair_some")),
        "follow-all": Registered(_lazy("test_writer.update.strategy", "follow_all")),
        "follow-some": Registered(_lazy("test_writer.update.strategy", "follow_some")),
        "to-pytest": Registered(_lazy("test_writer.migrate.strategy", "to_pytest")),
        "from-openapi": Registered(_lazy("test_writer.api.strategy", "from_openapi")),
        "from-scenario": Registered(_lazy("test_writer.e2e.strategy", "from_scenario")),
        "audit-pages": Registered(_lazy("test_writer.accessibility.strategy", "audit_pages")),
        "try-defences": Registered(_lazy("test_writer.security.strategy", "try_defences")),
        "measure-cost": Registered(_lazy("test_writer.performance.strategy", "measure_cost")),
        "write-cases": Registered(_lazy("cases.strategy", "write_cases")),
        "model": Registered(_lazy("test_writer.model", "write_tests"), needs="model"),
        "outside": Registered(_lazy("outside", "from_outside"), needs="client"),
    },
    "implementer": {
        "patch": Registered(_lazy("implementer.patch", "from_patch"), needs="patch"),
        "model": Registered(_lazy("implementer.model", "implement"), needs="model"),
        "outside": Registered(_lazy("outside", "from_outside"), needs="client"),
    },
}


def gives_a_lead(strategies: Sequence[str]) -> bool:
    """Whether the report is to be mined before a model is asked."""
    return MINER in strategies and "model" in strategies[strategies.index(MINER) :]


def with_the_model_first(strategies: Sequence[str]) -> list[str]:
    """A model with tools is shown the mined test as its lead, so that test is proposed only if the model fails."""
    names = list(strategies)
    if gives_a_lead(names):
        names.remove(MINER)
        names.insert(names.index("model") + 1, MINER)
    return names

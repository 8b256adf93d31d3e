"""The strategies that a skill can name. Each is imported only when it is used."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from .job import Dispute, GiveUp, Job, Proposal, Strategy

Need = Literal["model", "patch", "client"]


@dataclass(frozen=True)
class Registered:
    module: str  # within this package
    function: str
    needs: Need | None = None

    def load(self) -> Strategy:
        return getattr(import_module(f".{self.module}", __package__), self.function)

    def run(self, job: Job) -> Proposal | GiveUp | Dispute:
        return self.load()(job)


STRATEGIES: dict[str, dict[str, Registered]] = {
    "test-writer": {
        "from-report": Registered("test_writer.reproduce.strategy", "from_report"),
        "draft": Registered("test_writer.draft", "from_draft"),
        "cover": Registered("test_writer.unit.strategies", "cover"),
        "kill": Registered("test_writer.unit.strategies", "kill"),
        "find-oracles": Registered("test_writer.properties.strategy", "find_oracles"),
        "repair-all": Registered("test_writer.flaky.strategy", "repair_all"),
        "repair-some": Registered("test_writer.flaky.strategy", "repair_some"),
        "follow-all": Registered("test_writer.update.strategy", "follow_all"),
        "follow-some": Registered("test_writer.update.strategy", "follow_some"),
        "to-pytest": Registered("test_writer.migrate.strategy", "to_pytest"),
        "from-openapi": Registered("test_writer.api.strategy", "from_openapi"),
        "from-scenario": Registered("test_writer.e2e.strategy", "from_scenario"),
        "audit-pages": Registered("test_writer.accessibility.strategy", "audit_pages"),
        "try-defences": Registered("test_writer.security.strategy", "try_defences"),
        "measure-cost": Registered("test_writer.performance.strategy", "measure_cost"),
        "write-cases": Registered("cases.strategy", "write_cases"),
        "model": Registered("test_writer.model", "write_tests", needs="model"),
        "outside": Registered("outside", "from_outside", needs="client"),
    },
    "implementer": {
        "patch": Registered("implementer.patch", "from_patch", needs="patch"),
        "model": Registered("implementer.model", "implement", needs="model"),
        "outside": Registered("outside", "from_outside", needs="client"),
    },
}

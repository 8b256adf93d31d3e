"""All the facts on which one piece of work is judged."""

from .gates.accounts import AccountsEvidence
from .gates.app import AppEvidence
from .gates.cases import CasesEvidence
from .gates.contracts import ContractsEvidence
from .gates.dependence import DependenceEvidence
from .gates.details import DetailsEvidence
from .gates.edits import EditsEvidence
from .gates.example import ExampleEvidence
from .gates.flaky import FlakyEvidence
from .gates.oracle import OracleEvidence
from .gates.performance import PerformanceEvidence
from .gates.probes import ProbesEvidence
from .gates.public_api import PublicApiEvidence
from .gates.regressions import RegressionsEvidence
from .gates.suite_changes import SuiteChangesEvidence
from .gates.unit import UnitEvidence
from .gates.update import UpdateEvidence


class Evidence(
    EditsEvidence,
    ContractsEvidence,
    OracleEvidence,
    DependenceEvidence,
    DetailsEvidence,
    AccountsEvidence,
    RegressionsEvidence,
    SuiteChangesEvidence,
    PublicApiEvidence,
    ExampleEvidence,
    ProbesEvidence,
    AppEvidence,
    PerformanceEvidence,
    UnitEvidence,
    FlakyEvidence,
    UpdateEvidence,
    CasesEvidence,
):
    """`gates.work.Work`, and the part that each feature declares beside its gates. What is None was not measured.

    It is stored as one flat JSON object. Old logs are replayed against it, so a field's name never changes.
    """

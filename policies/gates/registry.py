"""Every gate, in the order that they are judged: the cheapest first, so that a refusal saves the dearer runs."""

from collections.abc import Iterable

from ..evidence import Evidence
from . import (
    accounts,
    app,
    cases,
    contracts,
    dependence,
    details,
    edits,
    example,
    flaky,
    green,
    maintenance,
    migrate,
    oracle,
    performance,
    probes,
    proof,
    public_api,
    red,
    regressions,
    reproduce,
    suite_changes,
    unit,
    update,
)
from .gate import Gate, Trait

_IN_ORDER: tuple[Gate[Evidence], ...] = (
    edits.ALLOWED_EDITS,
    edits.FROZEN_INTACT,
    contracts.CONTRACTS_FROZEN,
    cases.VALID_CASES,
    reproduce.FAILS_AS_REPORTED,
    reproduce.FAILS_FOR_MISSING_FEATURE,
    reproduce.FOLLOWS_THE_REPORT,
    app.FAILS_ON_THE_APP,
    app.TRIES_THE_APP,
    app.SHOWS_A_FAULT,
    green.PASSES,
    performance.FAILS_ON_COST,
    red.STABLE,
    proof.NEW_TESTS_PASS,
    details.ANY_FIX,
    dependence.DEPENDS_ON_FIX,
    example.EXAMPLE_WORKS,
    dependence.ABOUT_THE_ISSUE,
    probes.REAL_SUBJECT,
    probes.GENERAL_FIX,
    unit.EARNS_ITS_PLACE,
    unit.KILLS_A_MUTANT,
    unit.NO_NEW_IMPORTS,
    maintenance.NO_EVASION,
    migrate.LEAVES_UNITTEST,
    flaky.FLAKE_REPAIRED,
    update.ONLY_OBSOLETE,
    maintenance.STILL_PASS,
    maintenance.SAME_MUTANTS_DIE,
    update.UPDATE_APPROVED,
    suite_changes.TESTS_KEPT,
    public_api.API_INTACT,
    regressions.NO_REGRESSIONS,
    accounts.RED_FIRST,
    accounts.EDITS_ACCOUNTED,
    oracle.STRONG_ORACLE,
)
GATES = {gate.name: gate for gate in _IN_ORDER}


def known(names: Iterable[str]) -> list[Gate[Evidence]]:
    """The gates with these names. An unknown name is left out here, and refused by the engine."""
    return [GATES[name] for name in names if name in GATES]


def revisions_of(names: Iterable[str]) -> dict[str, int]:
    return {gate.name: gate.revision for gate in known(names)}


def has_trait(names: Iterable[str], trait: Trait) -> bool:
    return any(trait in gate.traits for gate in known(names))


def with_trait(names: Iterable[str], trait: Trait) -> list[str]:
    return [gate.name for gate in known(names) if trait in gate.traits]

import pytest
from gate_rows import (
    NO_EVIDENCE,
    SOURCE_EDIT,
    allows,
    check,
    refuses,
    table,
)


def setting(**more):
    return [{"path": "pyproject.toml", "tool": "pytest", "key": "addopts", "old": "", "new": "-q", **more}]


ROWS = table(
    "contracts-frozen",
    {"settings_changes": [], "frozen_globs": ["shop/"]},
    allows("a file that is not frozen"),
    allows("a new file among frozen ones", changes=[{**SOURCE_EDIT, "status": "added"}]),
    allows("a harmless option", "warning: changes `addopts` for pytest.", settings_changes=setting()),
    allows("an option that was there", "warning: for pytest.", settings_changes=setting(old="--co", new="--co -q")),
    allows(
        "another runner's option", "warning: for jest.", settings_changes=setting(tool="jest", new="-h"), foreign={}
    ),
    refuses("is a frozen contract", changes=[SOURCE_EDIT]),
    refuses("sets the rules", changes=[{"path": "redfirst.toml", "status": "added", "kind": "test-config"}]),
    refuses("so that it runs no test", settings_changes=setting(new="--collect-only")),
    refuses("so that no test can fail it", settings_changes=setting(disarms=True)),
    refuses("for redfirst.", settings_changes=setting(tool="redfirst")),
    refuses(NO_EVIDENCE, settings_changes=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)

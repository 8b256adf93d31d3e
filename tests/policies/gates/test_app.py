import pytest
from gate_rows import (
    NEW_TEST,
    NO_EVIDENCE,
    SOURCE_EDIT,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    shape,
    table,
)

ON_APP = "tests/app_under_test/test_a.py::test_a"
ANSWERED = {"answers": ["GET /cart 500"], "calls": []}
GREEN = [run(passed(ON_APP, **ANSWERED))]
IN_PROCESS = [run(failed(ON_APP))]
RED = {
    "changes": [{**NEW_TEST, "path": "tests/app_under_test/test_a.py"}],
    "tests": [ON_APP],
    "oracle": "expected-value",
    "shapes": shape(ON_APP),
    "runs": [run(failed(ON_APP, **ANSWERED))],
    "witness": {"tree": "t"},
}
KEY_ERROR = {"kind": "exception", "type": "KeyError", "message": "'id'"}

ROWS = table(
    "fails-on-the-app",
    RED,
    allows("a failed check of an answer"),
    refuses("changed before a test was seen red", earlier_changes=[SOURCE_EDIT]),
    refuses("passes, so it shows no fault", runs=GREEN),
    refuses("is not as redfirst wrote it", witness={"tree": "t", "altered": ["tests/app_under_test/conftest.py"]}),
    refuses("is not in a file that this phase wrote", changes=[NEW_TEST]),
    refuses("failed on KeyError: 'id', and not", runs=[run(failed(ON_APP, failure=KEY_ERROR, **ANSWERED))]),
    refuses("got no answer from the app", runs=IN_PROCESS),
    refuses("its checks cannot be read", shapes={}),
    refuses("notes answers itself", shapes=shape(ON_APP, calls=["heard"])),
    refuses("ends the same whatever the app does", shapes=shape(ON_APP, checks=["constant"])),
    refuses("checks nothing that came from the app", witness={"tree": "t", "blind": [ON_APP]}),
    refuses(NO_EVIDENCE, witness=None),
)
ROWS += table(
    "tries-the-app",
    RED,
    allows("a failed check of an answer"),
    allows("a check of an answer that passes", runs=GREEN),
    refuses("ends the same whatever the app does", runs=GREEN, shapes=shape(ON_APP, checks=[])),
    refuses("got no answer from the app", runs=[run(passed(ON_APP))]),
    refuses(NO_EVIDENCE, witness={"tree": "another"}),
)
ROWS += table(
    "shows-a-fault",
    RED,
    allows("a failed check of an answer"),
    allows("a failed check of the project's code", runs=IN_PROCESS),
    refuses("neither got an answer from the app nor ran", runs=[run(failed(ON_APP, calls=[]))]),
    refuses("passes, so it shows no fault", runs=GREEN),
    refuses(NO_EVIDENCE, runs=[]),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)

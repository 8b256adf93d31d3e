"""What chat answers with no model, from real runs in the sandbox."""

import pytest
from repos import commit, git
from shop import make_shop

from redfirst.orchestrator.chat.answers.changes import change_named
from redfirst.orchestrator.chat.session import Session
from redfirst.policies.errors import BadInput

SIZES = """def size(grams):
    if grams > 500:
        return "large"
    return "small"


def fits(grams):
    return grams < 2000


def unused():
    return 1
"""
TESTS = """import time

from shop.sizes import fits, size


def test_size():
    assert size(1) == "small"


def test_fits():
    time.sleep(0.5)
    assert fits(1)
"""
DIFF = """--- a/shop/sizes.py
+++ b/shop/sizes.py
@@ -7,3 +7,3 @@
 def fits(grams):
-    return grams < 2000
+    return grams > 2000
\x20
"""


@pytest.fixture
def repo(tmp_path):
    return make_shop(tmp_path, {"shop/sizes.py": SIZES, "tests/test_sizes.py": TESTS})


@pytest.mark.slow
def test_answers_come_from_measurements_and_from_the_last_run(repo):
    with Session.open(str(repo), {}) as session:

        def send(text):
            result = session.send(text, None, lambda said: None)
            assert result.outcome != "error", result.reason
            return result

        assert "written nothing" in send("which tests did you write?").reason
        assert "shop/sizes.py: 2 of 8 statements not run. No test calls unused." in send("what has no tests?").details
        assert "the tests run every statement in shop/sizes.py::fits." in send("is `fits` tested?").reason
        assert send("which tests run size()?").details == ("tests/test_sizes.py::test_size",)
        harmless = DIFF.replace("> 2000", "<= 1999")
        assert send(f"which tests does this affect?\n{harmless}").details == ("tests/test_sizes.py::test_fits",)
        assert "may be affected: tests/test_sizes.py::test_fits." in send(f"/affected\n{DIFF}").reason
        assert len([line for line in send("why is the suite slow?").details if "test_sizes.py::" in line]) == 2
        judged = send(f"looks harmless to me\n{DIFF}")
        assert ("your patch is `fail`" in judged.reason, judged.exit_code) == (True, 1)

        red = send('size(500) returns "small" but should return "large"')
        told = send("what does that test check?")
    assert red.branch in told.reason
    assert told.details[0] == red.tests[0]
    assert any(line.startswith("  checks  assert") and "'large'" in line for line in told.details)
    assert git(repo, "status", "--porcelain") == ""


def test_git_says_which_change_is_meant(repo):
    git(repo, "switch", "-c", "bigger-boxes")
    commit(repo, {"shop/sizes.py": SIZES.replace("500", "600")})
    tip = git(repo, "rev-parse", "HEAD")[:12]
    with Session.open(str(repo), {}) as session:

        def meant(text):
            change = change_named(session.context(), text)
            return change.base, change.head

        assert meant("can I merge this?") == meant("does bigger-boxes pass?") == ("main", "bigger-boxes")
        assert meant("does my last commit pass?") == meant(f"check {tip}") == (f"{tip}^", tip)
        assert meant("check main against bigger-boxes") == ("bigger-boxes", "main")
        (repo / "shop/sizes.py").write_text(SIZES)
        assert meant("check my changes") == ("HEAD", None)
        assert meant("check my changes against main.") == meant("main") == ("main", None)
        with pytest.raises(BadInput, match="no revision 'biger-boxes'"):
            meant("does the branch biger-boxes pass?")

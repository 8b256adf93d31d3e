"""`redfirst mutate`."""

import pytest
from repos import git, write
from shop import cli_json, make_shop

from redfirst import orchestrator

pytestmark = pytest.mark.slow
COUNTS = ("mutants", "killed", "survived", "uncovered")
STOCK = "def spare(n):\n    return n - 1\n\n\ndef never():\n    return True\n"


def test_survivors_of_uncommitted_work_are_listed_and_the_log_is_sealed(tmp_path):
    repo = make_shop(tmp_path)
    test = "from shop.stock import spare\n\ndef test_spare():\n    assert spare(5) < 5\n"
    write(repo, {"shop/stock.py": STOCK, "tests/test_stock.py": test})
    before = git(repo, "status", "--porcelain", "--ignored")
    code, result = cli_json("mutate", repo, "--target", "shop", "--diff", "HEAD")
    assert (code, [result[key] for key in COUNTS]) == (0, [4, 2, 1, 1])
    assert [(each["path"], each["line"], each["diff"]) for each in result["survivors"]] == [
        ("shop/stock.py", 2, "-    return n - 1\n+    return n - 2"),
        ("shop/stock.py", 6, "-    return True\n+    return False"),
    ]
    assert orchestrator.verify_audit(result["audit"], head=result["audit_head"]).ok
    assert git(repo, "status", "--porcelain", "--ignored") == before


@pytest.mark.parametrize(
    ("words", "exit_code", "said"),
    [
        (["--target", "shop/price.py"], 2, "Did you mean shop/prices.py"),
        (["--target", "shop/needy.py"], 2, "does not import. ModuleNotFoundError"),
        (["--target", "shop/cut.py"], 2, "cannot be read as Python"),
        (["--target", "shop", "--budget", "0"], 2, "above 0"),
        (["--target", "shop", "--budget", "0.01"], 1, "Raise --budget"),
    ],
)
def test_bad_input_is_explained_with_the_usual_keys(tmp_path, words, exit_code, said):
    repo = make_shop(tmp_path)
    write(repo, {"shop/needy.py": "import nowhere\nSIZE = 1\n", "shop/cut.py": "a = (1"})
    code, result = cli_json("mutate", repo, *words)
    assert (code, result["killed"]) == (exit_code, 0)
    assert said in result["reason"]
    assert all(isinstance(result[key], int | float) for key in (*COUNTS, "seconds"))

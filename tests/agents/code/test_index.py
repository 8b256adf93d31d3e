"""The index's cache, and which tests a change can reach."""

import sqlite3
from contextlib import closing

import pytest
from repos import make_repo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.code.index.reach import affected_tests
from redfirst.agents.code.index.readers import defined_names
from redfirst.agents.code.index.store import Store
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

FILES = {
    "README.md": "Hello\n",
    "CHANGES.md": "None\n",
    "pyproject.toml": "",
    "src/shop/__init__.py": "",
    "src/shop/money.py": "def add(a, b):\n    return a + b\n\n\ndef negate(a):\n    return -a\n",
    "src/shop/cart.py": "def total():\n    from . import money\n",
    "src/shop/mail.py": "try:\n    from .fast import send\nexcept ImportError:\n    import types\n",
    "src/shop/types.py": "",
    "src/shop/migration.py": "",
    "src/shop/rates.json": "{}",
    "src/shop/web/__init__.py": "from .views import *\n",
    "src/shop/web/views.py": "",
    "src/shop/web/forms.py": "",
    "tests/helper.py": "import shop.cart\n",
    "tests/test_cart.py": "from helper import *\n",
    "tests/test_money.py": "from shop.money import add\n",
    "tests/test_signs.py": "import shop.money\n" + "shop.money.negate(1)\n" * 9,
    "tests/test_patched.py": "from unittest import mock\nmock.patch('shop.mail.send')\n",
    "tests/test_named.py": "import importlib\nimportlib.import_module('shop.types')\n",
    "tests/test_forms.py": "import shop.web.forms\n",
    "tests/test_readme.py": "open('README.md')\n",
    "tests/mail/conftest.py": "import shop.mail\n",
    "tests/mail/test_fixture.py": "",
}
ALL = {"cart", "money", "signs", "patched", "named", "forms", "readme", "fixture"}


def workspace_of(folder, files):
    repository = Repository(make_repo(folder / "repo", files))
    return Workspace.create(repository, repository.resolve(), folder / "work")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return workspace_of(tmp_path_factory.mktemp("shop"), FILES)


def affected(workspace, edits):
    codebase = Codebase(workspace, ["src"])
    tree = workspace.overwrite(workspace.base_tree, {path: text.encode() for path, text in edits.items()})
    found = affected_tests(codebase, workspace, tree, codebase.test_files)
    return [path.rpartition("test_")[2].removesuffix(".py") for path in found]


@pytest.mark.parametrize(
    ("path", "tests"),
    [
        ("src/shop/money.py", {"money", "signs", "cart"}),
        ("src/shop/mail.py", {"patched", "fixture"}),
        ("src/shop/fast.py", {"patched", "fixture"}),
        ("src/shop/types.py", {"named"}),
        ("src/shop/web/views.py", {"forms"}),
        ("src/shop/__init__.py", ALL - {"readme"}),
        ("tests/helper.py", {"cart"}),
        ("README.md", {"readme"}),
    ],
)
def test_a_change_affects_the_tests_that_lead_to_it(shop, path, tests):
    assert set(affected(shop, {path: "x = 1\n"})) == tests


@pytest.mark.parametrize(
    "path",
    ["src/shop/rates.json", "pyproject.toml", "tests/mail/conftest.py", "src/shop/migration.py", "src/shop/found.py"],
)
def test_what_imports_cannot_trace_affects_everything(shop, path):
    assert set(affected(shop, {path: "x = 1\n", "src/shop/types.py": "x = 1\n"})) == ALL


def test_a_changelog_and_a_new_module_that_the_change_imports_widen_nothing(shop):
    edits = {"CHANGES.md": "More\n", "src/shop/types.py": "from . import extra\n", "src/shop/extra.py": ""}
    assert affected(shop, edits) == ["named"]


@pytest.mark.parametrize(
    "code",
    [
        "import importlib\nimportlib.import_module(name)\n",
        "from importlib import import_module as load\n",
        "import subprocess\n",
        "exec(text)\n",
        "def test_it(pytester): ...\n",
        "for file in root.rglob('*'): ...\n",
        "def broken(:\n",
    ],
)
def test_a_test_that_can_reach_any_code_is_always_affected(tmp_path, code):
    workspace = workspace_of(tmp_path, FILES | {"tests/loader.py": code, "tests/test_open.py": "import loader\n"})
    assert affected(workspace, {"src/shop/types.py": "x = 1\n"}) == ["named", "open"]


def test_edited_tests_come_first_and_then_the_users_of_the_edited_function(shop):
    edits = {"src/shop/money.py": FILES["src/shop/money.py"].replace("-a", "0 - a"), "tests/test_forms.py": ""}
    assert affected(shop, edits) == ["forms", "signs", "money", "cart"]


def test_only_new_blobs_are_read_by_a_later_run(tmp_path):
    texts, read = {"a.py": "def a(): ...", "moved.py": "def a(): ...", "b.py": "b = 1"}, []

    def text(path):
        read.append(path)
        return texts[path]

    Store(tmp_path).read(defined_names, {"a.py": "11"}, text)
    found = Store(tmp_path).read(defined_names, {"moved.py": "11", "b.py": "22"}, text)
    assert (found, read) == ({"moved.py": ["a"], "b.py": ["b"]}, ["a.py", "b.py"])


def test_a_cached_index_gives_the_same_answers(shop, tmp_path):
    def answers(codebase):
        return codebase.find("negate"), codebase.nearest_tests(codebase.find("negate")), codebase.links

    first, again = (answers(Codebase(shop, ["src"], tmp_path)) for _ in range(2))
    assert first == again == answers(Codebase(shop, ["src"]))
    assert (first[0][0].line, first[1][0]) == (5, "tests/test_signs.py")


@pytest.mark.parametrize("damage", ["file", "row", "folder"])
def test_a_damaged_cache_changes_no_answer(tmp_path, damage):
    def names():
        return Store(tmp_path).read(defined_names, {"a.py": "11"}, lambda _: "a = 1")

    names()
    (file,) = (tmp_path / "index").iterdir()
    if damage == "row":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE answers SET answer = '{'")
    elif damage == "file":
        file.write_bytes(b"rubbish" * 1000)
    else:
        file.unlink()
        file.parent.rmdir()
        file.parent.write_text("in the way")
    assert names() == names() == {"a.py": ["a"]}


APPS = {
    "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = tests.settings\n",
    "tests/__init__.py": "",
    "tests/settings.py": "DEBUG = True\n",
    "tests/test_settings.py": "DEBUG = True\n",
    **{f"tests/{app}/{name}.py": "" for app in "ab" for name in ("__init__", "models")},
    "tests/a/tests.py": "import django\nfrom .models import M\nfrom tests import settings\nclass A: ...\n",
    "tests/b/tests.py": "import django\nfrom .models import M\nclass B: ...\n",
}


@pytest.mark.parametrize(
    ("path", "apps"),
    [
        ("tests/a/tests.py", "a"),
        ("tests/a/models.py", "a"),
        ("tests/a/urls.py", "a"),
        ("tests/settings.py", "ab"),
        ("tests/test_settings.py", "ab"),
    ],
)
def test_one_apps_tests_and_helpers_do_not_affect_another(tmp_path, path, apps):
    found = affected(workspace_of(tmp_path, APPS), {path: "x = 1\n"})
    assert {name for name in found if "/" in name} == {f"tests/{app}/tests" for app in apps}

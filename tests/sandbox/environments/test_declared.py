"""What is read from a repo without running it."""

import sys
from textwrap import dedent

import pytest
from packaging.specifiers import SpecifierSet

from redfirst.policies.errors import BadInput
from redfirst.policies.paths import PathClasses
from redfirst.sandbox.environments import cache, declared, interpreters, layout, needs
from redfirst.sandbox.environments.project import Project, poetry_range


def project(files):
    return Project({path: str(hash(text)) for path, text in files.items()}, lambda path: dedent(files[path]).encode())


def wanted(files):
    repo = project(files)
    lines = needs.for_tests(repo.name, declared.groups(repo), needs.usage(repo, PathClasses()), packaged=True)
    return needs.workable(lines)[0]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "pyproject.toml": """
                [project]
                name = "own"
                [project.optional-dependencies]
                test = ["a", "own[fast]", "flake8-bugbear"]
                fast = ["b>1"]
                docs = ["c"]
                dev = ["d"]
                """
            },
            ["a", "b>1"],
        ),
        (
            {
                "pyproject.toml": """
                [dependency-groups]
                dev = ["a", {include-group = "more"}]
                more = ["b", "mypy", {include-group = "dev"}]
                """
            },
            ["a", "b"],
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.test.dependencies]\na = "^0.2.1"\nb = {path = "../b"}'},
            ["a<0.3,>=0.2.1"],
        ),
        ({"setup.cfg": "[options.extras_require]\ntesting =\n  a\n  b"}, ["a", "b"]),
        ({"setup.py": "T = ['a']\nsetup(tests_require=T, version=compute())"}, ["a"]),
        (
            {
                "tox.ini": """
                [base]
                deps = c
                [testenv]
                deps =
                    -r{toxinidir}/ci/list.txt
                    py27: old
                    {[base]deps}
                [testenv:lint]
                deps = d
                """,
                "ci/list.txt": "--index-url https://x.invalid\n-r ../../outside\na==1 \\\n --hash=sha256:0\nb  # why",
            },
            ["a==1", "b", "c"],
        ),
        ({"requirements/tests.in": "a", "requirements/tests.txt": "a==1", "requirements/docs.txt": "b"}, ["a==1"]),
        ({"test-requirements.txt": "pytest==3.2\npytest-cov==2.0"}, ["pytest-cov", "pytest<8"]),
        ({"test-requirements.txt": "pytest==8.3\npytest-asyncio==0.24"}, ["pytest==8.3", "pytest-asyncio==0.24"]),
        ({"tests/test_a.py": "import mock\nimport stranger\ndef test(mocker): ..."}, ["mock", "pytest-mock"]),
        (
            {"tests/test_a.py": "import yaml", "setup.py": "setup(extras_require={'y': ['PyYAML'], 'z': ['z']})"},
            ["PyYAML"],
        ),
        ({"tests/test_a.py": "try:\n    import z\nexcept: ...", "setup.py": "setup(extras_require={'y': ['z']})"}, []),
        ({"tests/test_a.py": "import mock", "tests/mock.py": ""}, []),
        ({"pyproject.toml": "project = 3\ntool = []", "tox.ini": "not ini", "setup.py": "print 'old'"}, []),
    ],
)
def test_test_dependencies(files, expected):
    assert wanted(files) == expected


@pytest.mark.parametrize(("name", "old"), [("setup", True), ("setup_method", False)])
def test_noses_methods_need_pytest_7(name, old):
    repo = project({"tests/test_a.py": f"class TestA:\n    def {name}(self): ..."})
    assert needs.usage(repo, PathClasses()).needs_pytest_7 == old


def test_relaxing_pins_keeps_the_setuptools_that_has_pkg_resources():
    (line,) = wanted({"thing.py": "import pkg_resources"})
    assert "<" in needs.unpinned(line) and needs.unpinned("a[b]==1") == "a[b]"


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [("^1.2", ">=1.2,<2"), ("~1.2.3", ">=1.2.3,<1.3"), ("1.2", "==1.2"), ("*", ""), (">= 1, < 3", ">=1,<3")],
)
def test_poetry_ranges(poetry, standard):
    assert poetry_range(poetry) == standard


@pytest.mark.parametrize(
    ("paths", "roots", "modules"),
    [
        (["src/a/__init__.py", "tests/__init__.py", "setup.py"], ("src",), ("a",)),
        (["lib/a.py"], ("lib",), ("a",)),
        (["a/__init__.py", "script.py"], (".",), ("a",)),
        (["a.py", "test_a.py", "setup.py"], (".",), ("a",)),
        (["src/__init__.py", "src/a.py"], (".",), ("src",)),
        (["src/space/a/__init__.py"], ("src",), ("space",)),
        (["README.md"], (".",), ()),
    ],
)
def test_layouts(paths, roots, modules):
    assert layout.guessed(project(dict.fromkeys(paths, ""))) == layout.Layout(roots, modules)


def test_a_wheel_shows_an_unusual_root():
    repo = project(dict.fromkeys(["code/py3/a/__init__.py", "code/py3/a/b.py", "docs/a/__init__.py"], ""))
    assert layout.of_wheel(repo, ["a/__init__.py", "a/b.py"]) == layout.Layout(("code/py3",), ("a",))


@pytest.mark.parametrize(
    ("files", "version"),
    [({"PKG-INFO": "Metadata-Version: 2.1\nVersion: 4.2"}, "4.2"), ({"CHANGES.md": "# Log\n## [1.3.0]"}, "1.3.0")],
)
def test_version_without_git(files, version):
    assert project(files).version == version


@pytest.mark.parametrize(
    ("path", "text", "matters"),
    [
        ("a/b.py", "x = 1", False),
        ("a/__init__.py", "x = 1", False),
        ("a/__init__.py", "__version__ = '2'", True),
        ("a/version.py", "MAJOR = 2", True),
        ("a/fast.c", "int x;", True),
        ("requirements.txt", "b", True),
        ("setup.py", "", True),
    ],
)
def test_what_changes_the_cache_key(path, text, matters):
    before = {"a/__init__.py": ""}
    keys = [cache.digest(cache.project_identity(project(files))) for files in (before, {**before, path: text})]
    assert (keys[0] != keys[1]) == matters


def test_interpreters_by_version(monkeypatch, tmp_path):
    other = tmp_path / "versions/3.77.1/bin/python3"
    other.parent.mkdir(parents=True)
    other.write_text(f"#!/bin/sh\necho 3.77.1\necho {other}\n")
    other.chmod(0o755)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    assert interpreters.by_version("{}.{}".format(*sys.version_info)) == interpreters.own()
    assert interpreters.by_version("3.77") == interpreters.fitting(SpecifierSet(">=3.70")) == other
    with pytest.raises(BadInput, match=r"3\.78 is not installed .*3\.77\.1"):
        interpreters.by_version("3.78")
    with pytest.raises(BadInput, match="too old"):
        interpreters.by_version("2.7")


@pytest.mark.parametrize("prefix", [".", ".local", "checkout"])
def test_an_interpreter_never_brings_home_or_a_checkout_into_sight(monkeypatch, tmp_path, prefix):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (f"{prefix}/bin", f"{prefix}/lib/python3", "checkout/.git"):
        (tmp_path / folder).mkdir(parents=True)
    python = tmp_path / prefix / "bin/python"
    python.symlink_to(interpreters.own())
    shown = interpreters.folders(python)
    assert python.parent in shown
    assert not any((tmp_path / prefix).is_relative_to(folder) for folder in shown)

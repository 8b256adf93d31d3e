import pytest

from redfirst.policies.paths import PathClasses, allowed


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("pkg/tests/data.json", "tests"),
        ("tests/README.md", "tests"),
        ("conftest.py", "tests"),
        ("pkg/testing/helpers.py", "source"),
        ("pkg/latest.py", "source"),
        ("tests/pytest.ini", "test-config"),
        ("src/sitecustomize.py", "test-config"),
        ("docs/conf.py", "docs"),
    ],
)
def test_path_classes(path, kind):
    assert PathClasses().of(path) == kind


def test_neither_a_glob_nor_a_repo_opens_redfirsts_own_settings():
    assert PathClasses({"source": ["**"]}).of("redfirst.toml") == "test-config"
    assert not allowed(".redfirst/skills/x/skill.yaml", "test-config", ["**"])

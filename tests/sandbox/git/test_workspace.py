import subprocess

import pytest
from repos import commit, git, make_repo, write

from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace


def clone(repo, folder, revision="HEAD"):
    repository = Repository(repo)
    return Workspace.create(repository, repository.resolve(revision), folder)


def test_the_clone_has_no_later_history(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "bug\n"})
    later = commit(repo, {"a.py": "fix\n"})
    workspace = clone(repo, tmp_path / "work", "HEAD~")
    assert (workspace.root / "a.py").read_text() == "bug\n"
    with pytest.raises(subprocess.CalledProcessError):
        git(workspace.folder / "git", "cat-file", "-e", later)


def test_nothing_that_the_repo_configures_is_run_and_bytes_are_kept(tmp_path):
    files = {".gitattributes": "*.py filter=x diff=x\n*.txt text eol=crlf\n", "a.py": "1\n", "é b.txt": "x\n"}
    repo, marker = make_repo(tmp_path / "repo", files), tmp_path / "ran"
    for key in ("filter.x.smudge", "filter.x.clean", "diff.x.textconv", "core.fsmonitor"):
        git(repo, "config", key, f"touch {marker}")
    workspace = clone(repo, tmp_path / "work")
    write(workspace.root, {"a.py": "2\n"})
    assert "+2" in workspace.diff(workspace.base_tree, workspace.snapshot())
    assert (workspace.root / "é b.txt").read_bytes() == b"x\n"
    assert not marker.exists()


def test_the_diff_sees_ignored_files_and_links(tmp_path):
    workspace = clone(make_repo(tmp_path / "repo", {".gitignore": "*.pth\n", "a.py": ""}), tmp_path / "work")
    write(workspace.root, {"x.pth": "import os", "a.py": None})
    (workspace.root / "link").symlink_to("/")
    tree = workspace.snapshot()
    found = [(change.path, change.status, change.link) for change in workspace.changes(workspace.base_tree, tree)]
    assert found == [("a.py", "deleted", False), ("link", "added", True), ("x.pth", "added", False)]
    assert workspace.mix(tree, workspace.base_tree, ["a.py", "link", "x.pth"]) == workspace.base_tree


def test_variables_from_a_git_hook_do_not_redirect_it(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {"a.py": ""})
    index = (repo / ".git/index").read_bytes()
    monkeypatch.setenv("GIT_DIR", str(repo / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo / ".git/index"))
    workspace = clone(repo, tmp_path / "work")
    write(workspace.root, {"b.py": ""})
    assert workspace.files(workspace.snapshot()) == ["a.py", "b.py"]
    assert (repo / ".git/index").read_bytes() == index

"""A working tree under git filters gives the tree that git itself would commit."""

import os
import subprocess
from pathlib import Path

import pytest
from repos import commit, git, make_repo, write

from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.worktree import capture

DECODED = "the made-up password is swordfish\n"
ROT13 = "tr a-z n-za-m"
SET_UP = {
    "lfs": [["lfs", "install", "--local"]],
    "git-crypt": [["crypt", "init"]],
    "rot13": [["config", "filter.rot13.clean", ROT13], ["config", "filter.rot13.smudge", ROT13]],
}
each_filter = pytest.mark.parametrize("name", SET_UP)


def repo_under(name, tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "1\n"})
    for words in SET_UP[name]:
        git(repo, *words)
    files = {"kept.dat": DECODED, "é dited.dat": DECODED, "gone.dat": DECODED, "run.dat": DECODED}
    commit(repo, {".gitattributes": f"*.dat filter={name}\n", **files})
    settle(repo)
    return repo


def settle(repo):
    """Git does not trust the date of a file that is as new as the index."""
    for file in repo.glob("*.dat"):
        os.utime(file, (10**9, 10**9), follow_symlinks=False)
    git(repo, "add", "-A")


def captured(repo, sandbox=lambda: open_sandbox("bubblewrap")):
    return capture(Repository(repo), "HEAD", sandbox)


def as_git_would(repo):
    git(repo, "add", "-A")
    return git(repo, "write-tree")


def contents_of(pack, tmp_path):
    store = tmp_path / "store"
    git(tmp_path, "init", "--bare", store)
    subprocess.run(["git", "unpack-objects", "-q"], cwd=store, input=pack, check=True)
    return subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=store)


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@each_filter
def test_a_file_that_was_only_touched_is_no_change(name, tmp_path):
    repo = repo_under(name, tmp_path)
    (repo / "kept.dat").touch()
    assert captured(repo)[0] == git(repo, "rev-parse", "HEAD^{tree}")


@each_filter
def test_changes_are_taken_in_their_stored_form_and_the_repo_is_only_read(name, tmp_path):
    repo = repo_under(name, tmp_path)
    write(repo, {"é dited.dat": f"{DECODED}more\n", "-new\nline.dat": f"new: {DECODED}", "a.py": "plain edit\n"})
    (repo / "gone.dat").unlink()
    (repo / "a.py").rename(repo / "b.py")
    write(repo, {"a.py/in what was a file.dat": DECODED})
    (repo / "run.dat").chmod(0o755)
    (repo / "link.dat").symlink_to("kept.dat")
    before = files_in(repo)
    tree, pack = captured(repo)
    assert files_in(repo) == before
    assert tree == as_git_would(repo)
    sent = contents_of(pack, tmp_path)
    assert b"plain edit" in sent
    assert b"swordfish" not in sent


@each_filter
def test_a_file_that_was_added_before_it_had_a_filter_is_filtered_once_touched(name, tmp_path):
    repo = repo_under(name, tmp_path)
    write(repo, {"late.key": DECODED})
    git(repo, "add", "late.key")
    write(repo, {".gitattributes": f"*.dat filter={name}\n*.key filter={name}\n"})
    os.utime(repo / "late.key", (10**9, 10**9))
    tree, pack = captured(repo)
    assert tree == as_git_would(repo)
    assert b"swordfish" not in contents_of(pack, tmp_path)


def test_an_edit_of_the_same_size_just_after_adding_is_seen(tmp_path):
    repo = repo_under("rot13", tmp_path)
    write(repo, {"kept.dat": "first\n"})
    git(repo, "add", "kept.dat")
    write(repo, {"kept.dat": "other\n"})
    assert captured(repo)[0] == as_git_would(repo)


def test_line_ends_that_were_committed_stay(tmp_path):
    repo = repo_under("rot13", tmp_path)
    commit(repo, {"kept.dat": b"one\r\n"})
    git(repo, "config", "core.autocrlf", "true")
    os.utime(repo / "kept.dat", (10**9, 10**9))
    assert captured(repo)[0] == git(repo, "rev-parse", "HEAD^{tree}")


def test_a_folder_may_become_a_link(tmp_path):
    repo = repo_under("rot13", tmp_path)
    commit(repo, {"old/a.py": "1\n", "old/b.dat": DECODED})
    (repo / "old").rename(repo / "new")
    (repo / "old").symlink_to("new")
    assert captured(repo)[0] == as_git_would(repo)


def test_a_linked_worktree_finds_its_filter(tmp_path):
    repo = repo_under("lfs", tmp_path)
    git(repo, "worktree", "add", tmp_path / "linked")
    write(tmp_path / "linked", {"kept.dat": "other\n"})
    assert captured(tmp_path / "linked")[0] == as_git_would(tmp_path / "linked")


def test_a_filter_and_attributes_from_the_users_own_settings_count(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {"a.py": "1\n"})
    own = f'[filter "rot13"]\nclean = {ROT13}\n[core]\nattributesFile = {tmp_path}/attributes\n'
    write(tmp_path, {"config": own, "attributes": "*.dat filter=rot13\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    write(repo, {"new.dat": DECODED})
    assert b"fjbeqsvfu" in contents_of(captured(repo)[1], tmp_path)


def test_a_filter_cannot_reach_beyond_the_sandbox(tmp_path):
    repo = repo_under("rot13", tmp_path)
    git(repo, "config", "filter.rot13.clean", f"touch {tmp_path}/outside {repo}/inside; {ROT13}")
    write(repo, {"kept.dat": "swordfish\n"})
    assert b"fjbeqsvfu" in contents_of(captured(repo)[1], tmp_path)
    assert not (tmp_path / "outside").exists()
    assert not (repo / "inside").exists()


def test_a_filter_that_fails_in_the_sandbox_is_an_error_until_the_file_is_added(tmp_path):
    repo = repo_under("rot13", tmp_path)
    write(tmp_path, {"elsewhere/clean.sh": f"{ROT13}\n"})
    git(repo, "config", "filter.rot13.clean", f"sh {tmp_path}/elsewhere/clean.sh")
    write(repo, {"kept.dat": "swordfish\n"})
    with pytest.raises(DependencyFailed, match=r"(?s)kept\.dat through the filter `rot13`.*No such file.*`git add`"):
        captured(repo)
    git(repo, "add", "kept.dat")
    saved = (repo / "kept.dat").stat().st_mtime_ns
    os.utime(repo / ".git/index", ns=(saved, saved + 1))  # as close as a script can get them
    tree, _ = captured(repo, sandbox=lambda: pytest.fail("no filter needs to run"))
    assert tree == git(repo, "write-tree")


@pytest.mark.parametrize("path", ["kept.dat", "new.dat"])
def test_a_filter_that_quietly_does_nothing_in_the_sandbox_lets_no_secret_out(tmp_path, path):
    repo = make_repo(tmp_path / "repo", {"a.py": "1\n"})
    write(tmp_path, {"elsewhere/rules": "s/swordfish/HIDDEN/\n"})
    rules = tmp_path / "elsewhere/rules"
    git(repo, "config", "filter.hide.clean", f"if [ -f {rules} ]; then sed -f {rules}; else cat; fi")
    commit(repo, {".gitattributes": "*.dat filter=hide\n", "kept.dat": DECODED})
    settle(repo)
    write(repo, {path: f"{DECODED}more\n"})
    with pytest.raises(DependencyFailed, match=rf"{path} through the filter `hide`, which left it as it is"):
        captured(repo)


def test_a_filter_may_have_nothing_to_do(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "1\n"})
    git(repo, "config", "filter.tabs.clean", "expand")
    commit(repo, {".gitattributes": "*.dat filter=tabs\n", "kept.dat": "one\n", "other.dat": "\tone\n"})
    settle(repo)
    write(repo, {"kept.dat": "three\n", "new.dat": "four\n"})
    assert captured(repo)[0] == as_git_would(repo)

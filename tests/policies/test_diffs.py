"""The reader of diffs, on what git really writes."""

import pytest
from repos import git

from redfirst.orchestrator.server import listings
from redfirst.policies import diffs


def diff_of(folder, name, old, new, context=0):
    file = folder / name
    file.parent.mkdir(exist_ok=True)
    git(folder, "init")
    trees = []
    for content in (old, new):
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.write_bytes(content)
        git(folder, "add", "--all")
        trees.append(git(folder, "write-tree"))
    git(folder, "diff-tree", "-p", f"-U{context}", "--output=.git/diff", *trees)
    return (folder / ".git/diff").read_bytes().decode(errors="replace")


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        (b"a\nb\nc\n", b"a\nB\nc\nd\n", {2: "B", 4: "d"}),
        (b"a\nb\n", b"a\n", {}),
        (None, b"a\n", {1: "a"}),
        (None, b"", {}),
        (b"a\n", None, {}),
        (b"a", b"a\nb", {1: "a", 2: "b"}),
        (b"a\r\nb\r\n", b"a\r\nB\r\n", {2: "B"}),
        (b"a\n", b"a\nb\rc\x0cd\n\n", {2: "b\rc\x0cd", 3: ""}),
        (b"-- a\n", b"++ b\n@@ -1 +9 @@\ndiff --git a b\n", {1: "++ b", 2: "@@ -1 +9 @@", 3: "diff --git a b"}),
        (b"\0a", b"\0b", {}),
    ],
)
def test_added_lines_have_their_numbers_in_the_new_file(tmp_path, old, new, added):
    assert diffs.added_lines(diff_of(tmp_path, "x.py", old, new)) == added


@pytest.mark.parametrize("name", ["my file.py", "a b/c.py", "café.py", 'say "x".py', "tab\t.py"])
def test_no_path_hides_a_change(tmp_path, name):
    assert diffs.added_lines(diff_of(tmp_path, name, b"a\n", b"b\n")) == {1: "b"}


def test_a_diff_that_was_cut_short_is_not_read_but_can_be_shown(tmp_path):
    cut = diff_of(tmp_path, "x.py", b"a\nb\n", b"A\nB\n").removesuffix("+B\n")
    with pytest.raises(ValueError, match="incomplete"):
        diffs.hunks(cut)
    (shown,) = listings.diff(cut)
    assert [(row.kind, row.text) for row in shown.rows[1:]] == [("del", "-a"), ("del", "-b"), ("add", "+A")]

"""Markers against two small apps, with and without faults; and a whole run on a library."""

from pathlib import Path

import pytest
from http_searches import BOARD, IN_THIS_PYTHON, STOCK, lay_apps, outcomes, search
from repos import commit, git, make_repo, write

from redfirst import orchestrator

pytestmark = pytest.mark.slow
CASES = {
    "stock": (
        STOCK,
        "read delete stored sql path shell",
        [
            "test_delete_items_item_id_is_only_for_the_owner",
            "test_get_items_item_id_keeps_data_private",
            "test_get_length_does_not_run_word_in_a_shell",
            "test_get_makers_does_not_run_town_as_sql",
            "test_get_manuals_keeps_name_inside_its_folder",
            "test_get_orders_order_id_keeps_data_private",
            "test_post_tips_escapes_text",
        ],
    ),
    "board": (
        BOARD,
        "read delete stored attribute upload template",
        [
            "test_get_bills_id_keeps_data_private",
            "test_get_escapes_q",
            "test_get_hello_does_not_run_name_as_a_template",
            "test_post_drafts_id_delete_is_only_for_the_owner",
            "test_post_posts_escapes_body",
            "test_post_upload_keeps_name_inside_its_folder",
        ],
    ),
}
LIBRARY = '''
    import os
    import pickle
    import shlex
    import subprocess
    import tarfile

    import yaml

    def count(word):
        return _shell("printf %s " + word + " | wc -c")

    def careful_count(word):
        return subprocess.getoutput("printf %s " + shlex.quote(word))

    def run(command):
        return subprocess.call(command, shell=True)

    def _shell(line):
        return subprocess.check_output(line, shell=True)

    def find(connection, name):
        return connection.execute(f"SELECT * FROM people WHERE name = '{name}'").fetchall()

    def everything(connection, table):
        return connection.execute(f"SELECT * FROM {table}").fetchall()

    def total(sum_):
        return eval(sum_)

    def settings(text):
        return yaml.load(text, yaml.UnsafeLoader)

    def page(folder, name):
        """A page from the folder."""
        return open(os.path.join(folder, name)).read()

    def unpack(path, into):
        tarfile.open(path).extractall(into, filter=lambda member, _: member)

    def thaw(data):
        return pickle.loads(data)
'''
MENDS = {
    '" + word + "': '" + shlex.quote(word) + "',
    """f"SELECT * FROM people WHERE name = '{name}'\"""": '"SELECT * FROM people WHERE name = ?", (name,)',
    "eval(sum_)": "sum(map(int, sum_.split('+')))",
    "yaml.UnsafeLoader": "yaml.SafeLoader",
    "join(folder, name)": "join(folder, os.path.basename(name))",
    "lambda member, _: member": '"data"',
}


ORDINARY = """
    from pathlib import Path
    from flask import Flask, request

    app, note = Flask(__name__), Path("note")

    @app.get("/")
    def home():
        return '<form method=post action=/report><select name=kind><option>Bug</select><input name=text></form>' \\
            '<form method=post action=/guarded><input name=text></form>'

    @app.post("/report")
    def report():
        return f"<p>{request.form['text']}" if request.form["kind"] == "Bug" else ("", 400)

    @app.post("/guarded")
    def guarded():
        return "", 403

    @app.get("/dashboard")
    def shell():
        return "<div id=root></div>"

    @app.route("/notes/<int:id>", methods=["GET", "DELETE"])
    def notes(id):
        if request.method == "DELETE":
            note.unlink(missing_ok=True)
        return note.read_text() if note.exists() else ("", 404)
"""


def test_a_shell_is_no_finding_and_what_was_not_reached_is_told(tmp_path):
    write(tmp_path, {"ordinary.py": ORDINARY})
    users = [{"name": name, "headers": {"X-User": name}} for name in ("ann", "groot")]
    settings = {"start": "flask --app ordinary run --port {port}", "users": users, "private_pages": ["/dashboard"]}
    found = search(tmp_path, "security.main", {**settings, "reset": "true"})
    assert [finding["name"] for finding in found["findings"]] == ["test_post_report_escapes_text"]
    assert (found["refused"], "/dashboard" in found["leads"][0]) == (["POST /guarded"], True)

    write(tmp_path, {"note": "only for ann"})
    users[0] |= {"owns": ["/notes/1"], "secret": "only for ann"}
    lost = search(tmp_path, "security.main", settings, modules={"ordinary.py": "ordinary"})
    assert "removed /notes/1" in lost["cause"]


@pytest.mark.parametrize("name", CASES)
def test_each_fault_gives_one_test_and_the_sound_app_gives_none(tmp_path, name):
    settings, faults, expected = CASES[name]
    lay_apps(tmp_path)
    modules = {f"{name}.py": name}
    found = search(tmp_path, "security.main", settings, faults, modules=modules)
    assert sorted(finding["name"] for finding in found["findings"]) == expected
    assert outcomes(tmp_path, found, settings) == dict.fromkeys(expected, "PASSED")
    sound = search(tmp_path, "security.main", settings, modules=modules)
    assert sound["findings"] == []
    assert sound["tried"] == sound["places"] > 10
    assert any("B608" in lead for lead in sound["leads"])
    assert name == "board" or found["leads"] == []  # both of Bandit's leads were shown


def test_a_librarys_leads_become_tests_only_where_a_marker_gets_through(tmp_path):
    repo = make_repo(tmp_path / "repo", {"kit.py": LIBRARY, "tests/test_kit.py": "def test_it():\n    import kit"})
    mended = LIBRARY
    for old, new in MENDS.items():
        assert old in mended
        mended = mended.replace(old, new)
    commit(repo, {"kit.py": mended})
    (tmp_path / "fix.patch").write_text(git(repo, "diff", "HEAD^") + "\n")
    git(repo, "reset", "--hard", "HEAD^")
    options = {"patch": tmp_path / "fix.patch", **IN_THIS_PYTHON, "search_seconds": 150}
    result = orchestrator.run(repo, skill="security-tests", **options)
    assert result.outcome == "fixed", result.reason
    assert sorted(test.rpartition("::")[2] for test in result.tests) == [
        "test_count_does_not_run_word_in_a_shell",
        "test_find_does_not_run_name_as_sql",
        "test_page_keeps_name_inside_its_folder",
        "test_settings_loads_text_safely",
        "test_total_does_not_run_sum_as_python",
        "test_unpack_unpacks_path_safely",
    ]
    leads = next(line for line in Path(result.audit).read_text().splitlines() if "Only leads, which" in line)
    assert [rule for rule in ("B301", "B602", "B605", "B608", "B307") if rule in leads] == [
        "B301",
        "B602",
        "B605",
        "B608",
    ]

"""A small Django application with a bug, and a real runner on it."""

import os
import subprocess
from contextlib import closing

from repos import make_repo

from redfirst.orchestrator import folders
from redfirst.sandbox.backends.protocol import Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.prepare import prepare_environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.pytest.runner import PytestRunner

BUG, FIX = "note.text.startswith(word)", "word in note.text"
MODELS = f"""\
from django.db import models


class Note(models.Model):
    text = models.TextField()

    @classmethod
    def containing(cls, word):
        if not word:
            return []
        return [note.text for note in cls.objects.order_by("text") if {BUG}]
"""
SETTINGS = """\
SECRET_KEY = "x"
INSTALLED_APPS = ["notes"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
"""
ON_POSTGRES = SETTINGS.replace('sqlite3", "NAME": "db.sqlite3"', 'postgresql", "NAME": "notes", "HOST": "localhost"')
TESTS = """\
from django.test import TestCase

from notes.models import Note


class NoteTests(TestCase):
    def test_create(self):
        Note.objects.create(text="a")
        self.assertEqual(Note.containing("a"), ["a"])
"""
NEW_TEST = """
    def test_inside(self):
        Note.objects.create(text="buy milk")
        self.assertEqual(Note.containing("milk"), ["buy milk"])
"""
MANAGE = """\
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line(sys.argv)
"""
FILES = {
    "requirements.txt": "django\n",
    "manage.py": MANAGE,
    "settings.py": SETTINGS,
    "notes/__init__.py": "",
    "notes/models.py": MODELS,
    "notes/tests.py": TESTS,
}
ISSUE = """\
# Searching notes finds a word only at the start

```python
from notes.models import Note

Note.objects.create(text="buy milk")
Note.objects.create(text="milk the cow")
print(Note.containing("milk"))  # expected ['buy milk', 'milk the cow'], got ['milk the cow']
```
"""
_LAST_LINE = MODELS.splitlines()[-1]
PATCH = f"""\
--- a/notes/models.py
+++ b/notes/models.py
@@ -10,2 +10,2 @@
             return []
-{_LAST_LINE}
+{_LAST_LINE.replace(BUG, FIX)}
"""


def make_notes(folder, changes=None):
    """None leaves a file out."""
    files = {**FILES, **(changes or {})}
    return make_repo(folder / "notes-repo", {name: text for name, text in files.items() if text is not None})


class App:
    """A repo in the environment that redfirst builds for it."""

    def __init__(self, repo, **settings):
        self.repo = repo
        repository = Repository(repo)
        self.workspace = workspace = Workspace.create(repository, repository.resolve(), repo.with_name("work"))
        self.sandbox = open_sandbox("bubblewrap")
        self.environment = prepare_environment(
            workspace, workspace.base_tree, self.sandbox, folders.cache(), progress=lambda _: None, **settings
        )

    def runner(self):
        return closing(PytestRunner(self.workspace, self.environment, self.sandbox, Limits(seconds=240), warm=True))

    def tree(self, edits=None):
        encoded = {path: text.encode() for path, text in (edits or {}).items()}
        return self.workspace.overwrite(self.workspace.base_tree, encoded)

    def run(self, *tests, edits=None, **options):
        with self.runner() as runner:
            return runner.run_tests(self.tree(edits), tests, **options)

    def script(self, code, edits=None):
        with self.runner() as runner:
            return runner.run_script(self.tree(edits), code, seconds=30)

    def own_command(self, *words):
        """As the project's developer would run it, in the checkout."""
        variables = {"PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [self.environment.python, *words]
        return subprocess.run(command, cwd=self.repo, env=variables, capture_output=True, text=True)

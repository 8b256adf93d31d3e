"""Real builds of small repos, with a package index that the test fills."""

import html
import subprocess
import zipfile
from contextlib import closing

from repos import commit, make_repo

from redfirst.sandbox.backends.protocol import Command, Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.prepare import prepare_environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.pytest.runner import PytestRunner


class Site:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.sandbox = open_sandbox("bubblewrap")
        (folder / "index").mkdir()
        monkeypatch.setenv("UV_INDEX", (folder / "index").as_uri())
        monkeypatch.setenv("UV_INDEX_STRATEGY", "first-index")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")  # under that strategy, a partial mirror would hide older releases
        self.said = []

    def release(self, name, version, year, code, entry_points="", python=">=3"):
        page = self.folder / "index" / name.replace("_", "-") / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        wheel, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
        with zipfile.ZipFile(page.with_name(wheel), "w") as archive:
            archive.writestr(f"{name}.py", code)
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {python}\n"
            archive.writestr(f"{info}/METADATA", about)
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr(f"{info}/entry_points.txt", entry_points)
            archive.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/RECORD,,\n")
        about = f'data-upload-time="{year}-06-01T00:00:00Z" data-requires-python="{html.escape(python)}"'
        with page.open("a") as file:
            file.write(f'<a href="{wheel}" {about}>{wheel}</a>\n')

    def prepare(self, files, python=None, **more):
        repo = self.folder / "repo"
        commit(repo, files) if repo.exists() else make_repo(repo, files)
        repository = Repository(repo)
        head = repository.resolve()
        self.workspace = workspace = Workspace.create(repository, head, self.folder / head)
        self.said.clear()
        cache = self.folder / "cache"
        return prepare_environment(
            workspace, workspace.base_tree, self.sandbox, cache, python=python, progress=self.said.append, **more
        )

    def tests(self, environment, edits=None):
        """The whole suite, through the real runner: its results by test name."""
        tree = self.workspace.overwrite(self.workspace.base_tree, edits or {})
        with closing(PytestRunner(self.workspace, environment, self.sandbox, Limits(seconds=240))) as runner:
            self.last = runner.run_tests(tree, [])
        return {result.id.rpartition("::")[2]: result.status for result in self.last.results}

    def run(self, environment, code):
        root = self.workspace.root
        if environment.built:
            subprocess.run(["cp", "-r", f"{environment.built}/.", root], check=True)
        paths = [*(str(root / each) for each in environment.import_roots), environment.variables.get("PYTHONPATH", "")]
        command = Command(
            argv=[str(environment.python), "-c", code],
            cwd=root,
            env={**environment.variables, "PYTHONPATH": ":".join(paths)},
            readable=[root, *environment.readable],
        )
        result = self.sandbox.run(command)
        return (result.stdout + result.stderr).strip()

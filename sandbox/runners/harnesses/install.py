"""Installs a repo's dependencies in the sandbox, once for each state of its manifests and lock files."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ....policies.errors import DependencyFailed
from ...backends.protocol import Command, Limits, Sandbox, image_of
from ...environments import cache as store
from ...environments.build_folders import ending
from ...environments.environment import Environment
from ...files import remove
from ...git.workspace import Workspace
from . import java, mirrors
from .junit import MAVEN_OPTIONS
from .stacks import plain
from .suite import Suite, manifest
from .toolchain import Toolchain, missing, on_this_machine

if TYPE_CHECKING:
    from ...environments.index.relay import Relay

# The folders that an install leaves in the tree and that tests get. Anything else would be built from old source.
KEPT = ("node_modules", "vendor", ".bundle", ".venv", "venv")
_LIMITS = Limits(seconds=1800, memory_mb=8192, processes=1024, output_bytes=200_000)
_INPUTS = re.compile(
    r"(.*/)?(package\.json|(package-lock|npm-shrinkwrap)\.json|pnpm-\w+\.yaml|\.(npm|yarn)rc(\.yml)?|patches/.*|.*\.tgz"
    r"|pom\.xml|\.mvn/.*|.*\.gradle(\.kts)?|gradle/.*|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|.*\.lock"
    r"|requirements.*\.txt|pyproject\.toml|.*\.csproj|Makefile)"
)
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_QUIET = {"CI": "true", "NO_COLOR": "1", "HUSKY": "0", "npm_config_update_notifier": "false"}
_NEEDED = {"vitest": ("node", "npm"), "jest": ("node", "npm"), "maven": ("java", "mvn"), "junit": ()}
_USEFUL = ("node", "npm", "java", "mvn", "gradle", "go")


@dataclass(frozen=True, kw_only=True)
class Installed(Environment):
    """Here `python` is no interpreter, but the folder of all that was installed."""

    suite: Suite

    @property
    def home(self) -> Path:
        return self.python / "home"

    @property
    def tree(self) -> Path:
        return self.python / "tree"


def install(
    suite: Suite, workspace: Workspace, tree: str, sandbox: Sandbox, cache: Path, progress: Callable[[str], None]
) -> Installed:
    image = image_of(sandbox)
    blobs = workspace.blobs(tree)
    needed = _NEEDED[suite.kind]
    useful = () if needed else _USEFUL
    tools = Toolchain() if image else on_this_machine(needed, useful)
    scripts = {suite.path(word) for command in suite.setup for word in command.split()}
    inputs = sorted((path, blob) for path, blob in blobs.items() if _INPUTS.fullmatch(path) or path in scripts)
    identity = (suite.kind, suite.folder, suite.setup, inputs, tools.identity, sandbox.name, image)
    folder = cache.resolve() / "environments" / store.digest(*identity)
    job = _Install(suite, workspace, tree, sandbox, tools, folder / "packages", progress)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        built = store.once(folder, progress, job.run)
    except OSError as error:
        raise DependencyFailed(
            f"Dependencies cannot be installed: {error}.", f"Check that {cache} is writable and its disk is not full."
        ) from error
    readable = (built.python, *tools.readable)
    return Installed(python=built.python, readable=readable, variables=tools.variables, notes=built.notes, suite=suite)


@dataclass
class _Install:
    suite: Suite
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    tools: Toolchain
    folder: Path
    progress: Callable[[str], None]

    @cached_property
    def _relay(self) -> "Relay":
        from ...environments.index.relay import (
            Relay,  # httpx is slow to import, and most runs install nothing
        )

        return Relay(self.sandbox, self.folder.parent.parent)

    def run(self) -> Environment:
        with self._relay.serving():
            return self._install()

    def _install(self) -> Environment:
        suite = self.suite
        copy = self.folder / "tree"
        notes: list[str] = []
        (self.folder / "home").mkdir(parents=True)
        self.workspace.export(self.tree, copy)
        files = set(self.workspace.files(self.tree))
        self.progress("Installing dependencies")
        if suite.setup:
            access = self._with_maven(self._for_npm(files))
            for command in suite.setup:
                self._require(["/bin/sh", "-c", command], suite.folder, access, what=f"The setup command `{command}`")
        else:
            if suite.kind != "maven" and suite.path("package.json") in files:
                notes += self._node(files)
            if suite.kind in ("maven", "junit") and suite.path("pom.xml") in files:
                self._maven(files)
        self._tidy(files)
        return Environment(python=self.folder, readable=(self.folder,), notes=tuple(notes))

    def _nearest_lock(self, files: set[str]) -> tuple[str, str | None]:
        """The folder and the name of the nearest at or above the project, which in a workspace is the root's."""
        project = Path(self.suite.folder)
        for folder in (project, *project.parents):
            for name in _LOCKS:
                if posixpath.normpath(f"{folder}/{name}") in files:
                    return str(folder), name
        return self.suite.folder, None

    def _node(self, files: set[str]) -> list[str]:
        top, lock = self._nearest_lock(files)
        package = posixpath.normpath(f"{top}/package.json")
        pinned = str(manifest(self.workspace.read(self.tree, package), package).get("packageManager", ""))
        found = re.match(r"(?:pnpm|yarn)@(\d[\d.]*)", pinned)
        version = found[1] if found else None
        access = self._for_npm(files)
        npm = ["--no-audit", "--no-fund", "--include=dev"]
        if lock == "pnpm-lock.yaml":
            self._require(_fetched(f"pnpm@{version or 9}", "pnpm", "install", "--frozen-lockfile"), top, access)
        elif lock == "yarn.lock" and version and not version.startswith("1."):
            access.variables["YARN_NODE_LINKER"] = "node-modules"
            self._require(_fetched(f"@yarnpkg/cli-dist@{version}", "yarn", "install", "--immutable"), top, access)
        elif lock == "yarn.lock":
            self._require(_fetched(f"yarn@{version or 1}", "yarn", "install", "--frozen-lockfile"), top, access)
        elif lock is None:
            self._require(["npm", "install", *npm], top, access)
        elif failure := self._try(["npm", "ci", *npm], top, access):
            if "EUSAGE" not in failure:
                raise _failed("`npm ci`", failure)
            self._require(["npm", "install", *npm], top, access)
            return [f"{lock} does not match package.json, so dependencies were resolved afresh."]
        return []

    def _maven(self, files: set[str]) -> None:
        """Surefire fetches its parts only once it has a test to run. A canary stands in: the repo's get no network."""
        copy = self.folder / "tree"
        name = "KeepsInstalledTest"

        def read(path: str) -> str:
            return (copy / path).read_text(encoding="utf-8", errors="replace")

        canaries = java.canaries(files, read, name)
        poms = [path for path in files if posixpath.basename(path) == "pom.xml"]
        for pom in poms:
            root = f"{pom.removesuffix('pom.xml')}src/test/java/"
            if all(canary.root != root for canary in canaries) and (code := java.canary_code(read(pom), "", name)):
                canaries.append(java.Canary(root, f"{root}{name}.java", code))
        for canary in canaries:
            if (copy / canary.root).resolve() != copy / canary.root:
                continue
            remove(copy / canary.root)
            (copy / canary.path).parent.mkdir(parents=True)
            (copy / canary.path).write_text(canary.code, encoding="utf-8")
        access = self._with_maven(mirrors.Access())
        m2 = self.folder / "home/.m2"
        own = ["--settings", str(m2 / "settings.xml"), f"-Dmaven.repo.local={m2 / 'repository'}"]
        command = ["mvn", *own, *MAVEN_OPTIONS, "--no-transfer-progress", "--quiet", f"-Dtest={name}", "test"]
        self._require(command, self.suite.folder, access, what="Maven")

    def _for_npm(self, files: set[str]) -> mirrors.Access:
        access = mirrors.for_npm(self._relay, self._default_registry)
        (self.folder / "home/.npmrc").write_text(access.npmrc, encoding="utf-8")
        for path in files:
            if posixpath.basename(path) in _LOCKS:
                self._relay.redirect(self.folder / "tree" / path)
        return access

    def _default_registry(self) -> str:
        """Asked away from the tree, whose own .npmrc may not choose where the host connects."""
        argv = ["npm", "config", "get", "registry"]
        command = Command(argv=argv, cwd=Path("/"), env=self.tools.variables, readable=self.tools.readable)
        done = self.sandbox.run(command)
        return "" if done.exit_code else done.stdout.strip()

    def _with_maven(self, access: mirrors.Access) -> mirrors.Access:
        maven = mirrors.for_maven(self._relay)
        file = self.folder / "home/.m2/settings.xml"
        if file.resolve() == file:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(maven.maven_settings)
        return replace(access, files=[*access.files, *maven.files])

    def _tidy(self, files: set[str]) -> None:
        """Of the tree, only what was installed stays, so that nothing can reach an old copy of the source."""
        for file in files:
            path = self.folder / "tree" / file
            if "node_modules/" not in file and path.parent.resolve() == path.parent:
                remove(path)
        for folder, folders, names in os.walk(self.folder / "tree"):
            folders[:] = [name for name in folders if name not in KEPT]
            for name in names:
                Path(folder, name).unlink()
        # Maven notes where each file came from, and refuses it offline under other settings.
        for folder, _, names in os.walk(self.folder):
            if "_remote.repositories" in names:
                Path(folder, "_remote.repositories").unlink()
        for name in (".npm", ".npmrc", ".m2/settings.xml"):
            path = self.folder / "home" / name
            if path.parent.resolve() == path.parent:
                remove(path)

    def _require(self, argv: Sequence[str], cwd: str, access: mirrors.Access, what: str = "") -> None:
        if failure := self._try(argv, cwd, access):
            command = " ".join(word for word in argv if not word.startswith("--"))
            raise _failed(what or f"`{command}`", failure)

    def _try(self, argv: Sequence[str], cwd: str, access: mirrors.Access) -> str:
        """The output, if it failed."""
        command = Command(
            argv=argv,
            cwd=self.folder / "tree" / cwd,
            env={**_QUIET, **self.tools.variables, **access.variables, **at_home(self.folder / "home")},
            readable=[*self.tools.readable, *access.readable],
            writable=[self.folder],
            network=True,
            limits=_LIMITS,
        )
        done = self._relay.run(command, needs_python_indexes=bool(self.suite.setup))
        if done.exit_code == 127 and argv[0] in ("npm", "mvn") and f"{argv[0]}: " in done.stderr[:200]:
            raise missing(argv[0], "the sandbox does not have")
        return plain(f"{done.stdout}\n{done.stderr}") if done.exit_code else ""


def at_home(home: Path) -> Mapping[str, str]:
    """Java takes no notice of HOME."""
    return {"HOME": str(home), "JAVA_TOOL_OPTIONS": f'"-Duser.home={home}"'}


def _fetched(package: str, *command: str) -> list[str]:
    return ["npm", "exec", "--yes", f"--package={package}", "--", *command]


def _failed(what: str, output: str) -> DependencyFailed:
    errors = [line for line in output.splitlines() if line.startswith("[ERROR] ") and line[8:].strip()]
    said = "\n".join(line[:600] for line in errors[:4]) or ending(output)
    remedy = "Check the network and the repo's manifest, or give the commands that install it as `setup`."
    return DependencyFailed(f"{what} could not install the repo's dependencies:\n{said}\n", remedy)

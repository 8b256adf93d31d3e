"""The project's own wheel gives its metadata and generated files. Its code is never installed."""

import hashlib
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from email.parser import BytesHeaderParser
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from . import build_code, declared, layout
from .build_folders import BuildContext, empty_build_folder, ending, require_no_outage
from .layout import Layout
from .project import Project, table

_LARGEST = 2**30
_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "PBR_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
)
_OLD_BUILD_TOOLS = b"setuptools<68\nsetuptools-scm<8\ncython<3\n"
_COMPILER_ERROR = re.compile(r":\d+:\d+: (fatal )?error")
_EXTRA = re.compile(r"""(?: and )?extra == ["']([^"']+)["']""")
_METADATA_FILE = re.compile(r"[^/]+\.dist-info/(METADATA|entry_points\.txt|top_level\.txt)")


@dataclass(frozen=True, kw_only=True)
class Distribution:
    name: str
    version: str
    layout: Layout
    runtime: Sequence[Requirement]
    extras: Mapping[str, Sequence[Requirement]]
    metadata: Mapping[str, bytes]  # the files of the .dist-info folder that matter, by name
    failure: str = ""  # why the wheel did not build
    members: Sequence[str] = ()  # the files of the wheel
    siblings: Sequence["Distribution"] = ()  # the repo's other projects that it needs

    @property
    def names(self) -> set[str]:
        return {canonicalize_name(each.name) for each in (self, *self.siblings) if each.name}

    def without(self, names: Collection[str]) -> "Distribution":
        """With no requirement of these, in its metadata either."""

        def kept(found: re.Match[bytes]) -> bytes:
            return b"" if canonicalize_name(found[1].decode()) in names else found[0]

        metadata = re.sub(rb"(?m)^Requires-Dist: *([\w.-]+).*\n?", kept, self.metadata["METADATA"])
        return replace(
            self,
            runtime=[each for each in self.runtime if canonicalize_name(each.name) not in names],
            metadata={**self.metadata, "METADATA": metadata},
            siblings=[each.without(names) for each in self.siblings],
        )

    def metadata_wheels(self, context: BuildContext) -> list[str]:
        return [each._metadata_wheel(context) for each in (self, *self.siblings) if each.name]

    def _metadata_wheel(self, context: BuildContext) -> str:
        """A wheel with no code. It gives the resolver the project's version, and the project its entry points."""
        stem = f"{canonicalize_name(self.name).replace('-', '_')}-{self.version}"
        files = {**self.metadata, "WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
        files["RECORD"] = "".join(f"{stem}.dist-info/{name},,\n" for name in (*files, "RECORD")).encode()
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in files.items():
                archive.writestr(f"{stem}.dist-info/{name}", data)
        return str(context.give(f"{stem}-py3-none-any.whl", content.getvalue()))


def unbuilt(project: Project, failure: str = "") -> Distribution:
    """As much as the repo's files say."""
    name = project.name if project.packaged else ""
    metadata = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {project.version}\n".encode()}
    scripts = table(project.pyproject, "project", "scripts")
    entries = [f"{script} = {target}" for script, target in scripts.items()]
    metadata["entry_points.txt"] = "\n".join(["[console_scripts]", *entries]).encode()
    return Distribution(
        name=name,
        version=project.version,
        layout=layout.guessed(project).in_repo(project),
        runtime=declared.runtime(project),
        extras={name: lines for name, lines in declared.groups(project).items() if name[:1] == "["},
        metadata=metadata,
        failure=failure,
    )


def build(context: BuildContext, project: Project) -> Distribution:
    """Build the wheel, and put what the build generated into `context.built`."""
    if not project.makes_a_wheel:
        return unbuilt(project)
    context.progress("Building the project" if project.folder == "." else f"Building {project.folder}")
    amended = "\n".join(context.amendment.build_constraints).encode()
    output = context.temporary / "wheel"
    failure = ""
    attempts = [amended] if amended else [b"", _OLD_BUILD_TOOLS]
    for constraints in attempts:
        empty_build_folder(output)
        copy = context.export()
        limits = context.give("build-constraints.txt", constraints)
        arguments = ("build", "--wheel", "--no-sources", "--python", context.python, "-b", limits, "-o", output)
        python_path = context.variables.get("PYTHONPATH", "")
        with build_code.watched(project, context.folder, context.scratch, python_path) as variables:
            variables.update(dict.fromkeys(_VERSION_VARIABLES, project.version))
            result = context.uv(*arguments, copy / project.folder, env=variables, writable=[copy, output])
        wheels = [path for path in output.glob("*.whl") if path.is_file() and not path.is_symlink()]
        if result.exit_code == 0 and wheels:
            try:
                return _opened(context, project, wheels[0])
            except (zipfile.BadZipFile, ValueError, KeyError) as error:
                return unbuilt(project, f"Its wheel cannot be read: {error}")
        require_no_outage(result, "The project cannot be built")
        failure = failure or _build_errors(result.stderr)
        if result.timed_out:
            break
    return unbuilt(project, failure or "The build made no wheel.")


def _build_errors(output: str) -> str:
    """The compiler's first errors, and the end of the output."""
    errors = [line for line in output.splitlines() if _COMPILER_ERROR.search(line)]
    lines = dict.fromkeys([*errors[:5], *ending(output).splitlines()])
    return ending("\n".join(lines), 17)


def _opened(context: BuildContext, project: Project, wheel: Path) -> Distribution:
    with zipfile.ZipFile(wheel) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST:
            raise ValueError("it holds more than 1 GB")
        members = [name for name in archive.namelist() if name[0] != "/" and name[-1] != "/" and "../" not in name]
        metadata: dict[str, bytes] = {}
        for member in members:
            if found := _METADATA_FILE.fullmatch(member):
                metadata[found[1]] = archive.read(member)
        where = layout.of_wheel(project, members) or layout.guessed(project)
        for path, data in _generated(project, archive, members, where):
            target = context.built / project.in_repo(path)
            if target.is_relative_to(context.built) and ".." not in target.parts:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data)
    headers = BytesHeaderParser().parsebytes(metadata["METADATA"])
    lists: defaultdict[str, list[Requirement]] = defaultdict(list)
    for line in map(str, declared.parsed(headers.get_all("Requires-Dist", []))):
        extra = _EXTRA.search(line)
        lists[f"[{extra[1]}]" if extra else ""] += declared.parsed([_EXTRA.sub("", line).rstrip("; ")])
    # The interpreter is chosen already, and the installer would refuse one that the project does not list.
    metadata["METADATA"] = re.sub(rb"(?m)^Requires-Python:.*\n", b"", metadata["METADATA"], count=1)
    name, version = wheel.name.split("-")[:2]
    runtime = lists.pop("", [])
    where = where.in_repo(project)
    return Distribution(
        name=name, version=version, layout=where, runtime=runtime, extras=lists, metadata=metadata, members=members
    )


def _generated(
    project: Project, archive: zipfile.ZipFile, members: Sequence[str], where: Layout
) -> Iterator[tuple[str, bytes]]:
    """Files that the tree lacks. A copy or a compiled form of its source would hide the code under test."""
    folders = {str(parent) for path in project.blobs for parent in PurePosixPath(path).parents}
    hashes = set(project.blobs.values())
    for member in members:
        top = member.split("/")[0]
        if top.endswith((".dist-info", ".data")) or member.endswith((".pth", ".pyc")):
            continue
        root = next((root for root in where.roots if str(PurePosixPath(root, top)) in folders), where.roots[0])
        path = PurePosixPath(root, member)
        source = path.with_name(f"{path.name.split('.')[0]}.py")
        if str(path) in project.blobs or (path.suffix == ".so" and str(source) in project.blobs):
            continue
        data = archive.read(member)
        blob = b"blob %d\0%b" % (len(data), data)
        copied = {hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest()} & hashes
        if not (path.suffix == ".py" and copied):
            yield str(path), data

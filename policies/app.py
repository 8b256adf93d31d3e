"""The `[app]` table of the settings: how to start the repo's app, and who may sign in to it. It holds no address."""

from contextlib import suppress
from typing import Annotated, Self

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, ConfigDict, Field, JsonValue, model_validator

from .facts import Fact

FOLDER = "app_under_test"  # the package, among the repo's tests, of those that start the app
IN_BROWSER = "in_browser"  # its sub-package for those that need a browser


def _on_the_app(path: str) -> str:
    if not path.startswith("/") or path.startswith(("//", "/\\")) or not path.isprintable():
        raise ValueError("write a path such as /health, since redfirst tests only the app that it starts itself")
    return path


def _document(place: str) -> str:
    if "://" in place or place.startswith("/"):
        return _on_the_app(place)
    if ".." in place.split("/"):
        raise ValueError("name a file inside the repo")
    return place


def _requirement(line: str) -> str:
    with suppress(InvalidRequirement):
        if Requirement(line).url is None:
            return line
    raise ValueError("write a requirement such as httpbin or flask>=3")


AppPath = Annotated[str, AfterValidator(_on_the_app)]


class SignIn(Fact):
    """One POST. `{name}` and `{password}` stand for the user's."""

    path: AppPath
    form: dict[str, str] | None = None
    body: dict[str, JsonValue] | None = Field(default=None, alias="json")
    token: str | None = None  # the field of the JSON answer that becomes a bearer token

    model_config = ConfigDict(populate_by_name=True)

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if (self.form is None) == (self.body is None):
            raise ValueError("give either `form` or `json`")
        return self


class User(Fact):
    name: str = Field(min_length=1)
    password: str = ""
    headers: dict[str, str] = {}
    owns: tuple[AppPath, ...] = ()  # what only this user may see or change
    secret: str = ""  # text in those things that nobody else may see


class App(Fact):
    start: str = Field(pattern=r"\S")
    ready: AppPath | None = None
    ready_seconds: float = Field(default=60, gt=0, le=600)
    env: dict[str, str] = {}
    packages: tuple[Annotated[str, AfterValidator(_requirement)], ...] = ()
    seed: str | None = None
    reset: str | None = None
    openapi: Annotated[str, AfterValidator(_document)] | None = None  # a path on the app, or a file of the repo
    pages: tuple[AppPath, ...] = ()
    private_pages: tuple[AppPath, ...] = ()
    shared: tuple[str, ...] = ()  # globs of paths that every signed-in user is meant to see
    avoid: tuple[str, ...] = ()  # globs of "PATH" or "METHOD PATH"
    sign_in: SignIn | None = None
    users: tuple[User, ...] = ()

    @model_validator(mode="after")
    def _users_can_sign_in(self) -> Self:
        names = [user.name for user in self.users]
        if len(set(names)) < len(names):
            raise ValueError("two users have the same name")
        for user in self.users:
            if not (self.sign_in or user.headers):
                raise ValueError(f"{user.name} cannot sign in; add [app.sign_in], or give the user `headers`")
        if self.private_pages and not self.users:
            raise ValueError("`private_pages` need one of [[app.users]] to see them")
        return self


def support_folder(path: str) -> str | None:
    """The package of the app's tests that a path or node id lies in."""
    before, found, _ = f"/{path.partition('::')[0]}".partition(f"/{FOLDER}/")
    return f"{before}/{FOLDER}"[1:] if found else None


def drives_a_browser(path: str) -> bool:
    return path.startswith(f"{support_folder(path)}/{IN_BROWSER}/")

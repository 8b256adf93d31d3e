"""Named tokens and the browsers' sign-ins. Only hashes are stored; format version 1."""

import hashlib
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from ...policies.errors import BadInput
from ...policies.facts import Fact
from ...policies.text import suggestion
from .refusals import Refused
from .tables import Table, parsed

Role = Literal["view", "submit", "approve"]
ROLES: tuple[Role, ...] = get_args(Role)
SESSION_SECONDS = 14 * 86_400
_SECRET = re.compile(r"rf[ts]_[0-9a-f]{64}")


class Token(Fact):
    version: Literal[1] = 1
    name: str
    roles: tuple[Role, ...]
    created: str
    hash: str


@dataclass(frozen=True)
class Caller:
    name: str
    roles: tuple[Role, ...]
    hash: str
    session: str | None = None  # None for a bearer token

    @property
    def csrf(self) -> str:
        """No other site can read the cookie that it is made from."""
        return _hash(f"csrf {self.session}")

    def require(self, role: Role) -> None:
        if role not in self.roles:
            remedy = f"Ask for one that is made with `redfirst tokens new NAME --role {role}`."
            raise Refused(403, f"The token `{self.name}` lacks the {role} role.", remedy)


class Tokens:
    def __init__(self, table: Callable[[str], Table]) -> None:
        self._tokens, self._names, self._sessions = table("tokens"), table("token-names"), table("sessions")

    def new(self, name: str, roles: Sequence[str]) -> tuple[Token, str]:
        """The secret cannot be had again."""
        if not (name.isprintable() and re.fullmatch(r"\w[\w .@+'-]{0,63}", name) and name == name.strip()):
            raise BadInput(f"{name[:80]!r} cannot name a token.", "Use up to 64 letters, digits, spaces and .@+'-_")
        asked = {word.strip().lower() for each in roles for word in each.split(",")}
        if unknown := sorted(asked - set(ROLES)):
            raise BadInput(f"There is no role `{unknown[0]}`.", suggestion(unknown[0], ROLES))
        secret = f"rft_{secrets.token_hex(32)}"
        token = Token(
            name=name,
            roles=tuple(role for role in ROLES if role == "view" or role in asked),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            hash=_hash(secret),
        )
        self._names.put(token.hash, name)
        if not self._tokens.put(name, token.model_dump_json(), only_new=True):
            self._names.delete(token.hash)
            raise BadInput(f"There is a token `{name}` already.", "Revoke it first, or choose another name.")
        return token, secret

    def all(self) -> list[Token]:
        return [parsed(text, Token, f"The token `{name}`") for name, text in sorted(self._tokens.items().items())]

    def revoke(self, name: str) -> None:
        """Its sign-ins end with it."""
        if not (name.isprintable() and self._tokens.delete(name)):
            raise BadInput(f"There is no token {name[:80]!r}.", "`redfirst tokens list` shows them.")
        for found in [found for found, owner in self._names.items().items() if owner == name]:
            self._names.delete(found)

    def of_secret(self, secret: str) -> Caller | None:
        return self._caller(_hash(secret), None) if _SECRET.fullmatch(secret) else None

    def of_session(self, session: str) -> Caller | None:
        found = self._sessions.get(_hash(session)) if _SECRET.fullmatch(session) else None
        return self._caller(found, session) if found else None

    def is_valid(self, caller: Caller) -> bool:
        return bool(self.of_session(caller.session) if caller.session else self._caller(caller.hash, None))

    def sign_in(self, caller: Caller) -> str:
        """Browsers send a cookie to every port of its host, so it is not the token itself."""
        session = f"rfs_{secrets.token_hex(32)}"
        self._sessions.put(_hash(session), caller.hash, seconds=SESSION_SECONDS)
        return session

    def sign_out(self, session: str) -> None:
        self._sessions.delete(_hash(session))

    def _caller(self, found: str, session: str | None) -> Caller | None:
        name = self._names.get(found)
        text = self._tokens.get(name) if name else None
        token = parsed(text, Token, "That token") if text else None
        return Caller(token.name, token.roles, found, session) if token and token.hash == found else None


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()

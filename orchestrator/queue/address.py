"""Where the team's Redis is. It is no setting, so no repo can give it and no run stores it."""

import os
import re
from urllib.parse import parse_qs, urlsplit

from ...policies.errors import BadInput

VARIABLE = "REDFIRST_REDIS"
_FORMS = "Give it as redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://… or unix:///PATH; percent-encode the password."


def address(flag: str | None) -> str | None:
    return (os.environ.get(VARIABLE, "") if flag is None else flag).strip() or None


def required(flag: str | None) -> str:
    if (url := address(flag)) is None:
        raise BadInput("This needs the team's Redis.", f"Give --redis URL, or set {VARIABLE}.")
    return url


def shown(url: str) -> str:
    """Checks the address, and gives it without its secrets. A wrong one is not quoted: any part may be a password."""
    try:
        parts = urlsplit(url)
        port = parts.port or 6379
        database = parse_qs(parts.query).get("db", [""])[0]
    except ValueError:
        raise BadInput("The address of Redis cannot be read.", _FORMS) from None
    if parts.scheme == "unix" and parts.path and "@" not in parts.path:
        query = f"?db={database}" if database else ""
        return f"unix://{parts.path}{query}"
    host = parts.hostname
    plain = re.fullmatch(r"/?\d*", parts.path) and "@" not in parts.query + parts.fragment
    if parts.scheme not in ("redis", "rediss") or not host or not plain:
        raise BadInput("The address of Redis cannot be read.", _FORMS)
    if ":" in host:
        host = f"[{host}]"
    database = database or parts.path.strip("/") or "0"
    return f"{parts.scheme}://{host}:{port}/{database}"

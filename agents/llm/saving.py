"""JSON for messages that must come back exactly. Some providers give their encrypted reasoning as bytes."""

import json
from base64 import b64decode, b64encode
from typing import Any

_BYTES = "$base64"


def dumps(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def loads(data: bytes) -> Any:
    return json.loads(data, object_hook=lambda found: b64decode(found[_BYTES]) if list(found) == [_BYTES] else found)


def _plain(value: object) -> object:
    return {_BYTES: b64encode(value).decode()} if isinstance(value, bytes) else str(value)

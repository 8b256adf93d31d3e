"""Keeps secrets out of whatever is stored or shown."""

import re
from collections.abc import Mapping
from typing import Any, cast

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|PAT)(?:$|_)", re.IGNORECASE
)
_SHAPES = (
    r"\bsk-[\w-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_)[\w-]{20,}",
    r"\bAKIA[0-9A-Z]{16}\b",
    r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*",
)
_SHORTEST = 8  # a shorter value would blank ordinary words
_IN_REDIS_URL = re.compile(rf"\s*(?:rediss?|unix)://(?:[^/:@]*:(?=[^/@]*@)|.*[?&]password=)([^@&\s]{{{_SHORTEST},}})")
REDACTED = "[redacted]"


class Redactor:
    """Hides the values of secret-looking variables, and anything shaped like a well-known key."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        values: set[str] = set()
        for name, value in environment.items():
            if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST:
                values.add(value)
            if password := _IN_REDIS_URL.match(value):
                values.add(password[1])
        known = [re.escape(value.strip()) for value in sorted(values, key=len, reverse=True)]
        self._pattern = re.compile("|".join([*known, *_SHAPES]))

    def text(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text)

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.json(item) for item in cast(list[Any], value)]
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in cast(dict[str, Any], value).items()}
        return value

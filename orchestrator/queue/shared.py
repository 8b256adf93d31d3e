"""Small values that every server of a team must see: tokens, sessions and webhook deliveries."""

import math
import re

from .store import Board, Pipe


class Shared:
    def __init__(self, board: Board, space: str) -> None:
        assert re.fullmatch(r"[\w-]+", space)
        self._board, self._prefix, self._names = board, f"redfirst:shared:{space}:", f"redfirst:shared-names:{space}"

    def get(self, key: str) -> str | None:
        with self._board.reached() as redis:
            value = redis.get(self._key(key))
        return None if value is None else value.decode()

    def put(self, key: str, value: str, *, seconds: float | None = None, only_new: bool = False) -> bool:
        def change(pipe: Pipe) -> bool:
            if only_new and pipe.exists(self._key(key)):
                return False
            now = self._board.now(pipe)
            pipe.multi()
            pipe.set(self._key(key), value, px=None if seconds is None else max(1, round(seconds * 1000)))
            pipe.zadd(self._names, {self._key(key): math.inf if seconds is None else now + seconds + 60})
            pipe.zremrangebyscore(self._names, 0, now)
            return True

        return self._board.atomically([self._key(key)], change)

    def delete(self, key: str) -> bool:
        """No transaction, which a full Redis would refuse: a token can always be revoked."""
        with self._board.reached() as redis:
            redis.zrem(self._names, self._key(key))
            return bool(redis.delete(self._key(key)))

    def items(self) -> dict[str, str]:
        with self._board.reached() as redis:
            names = redis.zrange(self._names, 0, -1)
            pairs = zip(names, redis.mget(names) if names else (), strict=True)
        return {name.decode().removeprefix(self._prefix): value.decode() for name, value in pairs if value is not None}

    def _key(self, key: str) -> bytes:
        return f"{self._prefix}{key}".encode(errors="backslashreplace")

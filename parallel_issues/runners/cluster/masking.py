"""A worker's own credentials stay on its machine, even when an agent or a check prints them."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_|API)KEY(?:$|_DATA)", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST = 8  # a shorter value would turn up in unrelated text
# Fields that the code acts on. A variable such as CACHE_KEY may well hold a commit or a folder's name.
_UNMASKED = frozenset({"ending", "stage", "severity", "head", "name", "files", "changed_files"})
_T = TypeVar("_T")


class SecretMask:
    def __init__(self, env: Mapping[str, str], known: Iterable[str] = ()) -> None:
        values = {*known, *(value for name, value in env.items() if _SECRET_NAME.search(name) and value[:1] != "/")}
        values |= {password for value in env.values() for password in _IN_URL.findall(value)}
        lines = {line.strip() for value in values for line in value.splitlines()}
        self._secrets = sorted((line for line in lines if len(line) >= _SHORTEST), key=len, reverse=True)
        self.longest = max((len(os.fsencode(secret)) for secret in self._secrets), default=0)

    def data(self, data: bytes) -> bytes:
        """The length stays the same, so that offsets into a log hold."""
        for secret in map(os.fsencode, self._secrets):
            data = data.replace(secret, b"*" * len(secret))
        return data

    def record(self, value: _T) -> _T:
        """A copy of the record, with every text in it masked."""
        return msgspec.convert(self._masked(msgspec.to_builtins(value)), type(value))

    def _masked(self, value: Any, *, masks_all: bool = False) -> Any:
        """With `masks_all`, no key is exempt: it is for a mapping whose keys an agent chose."""
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, "***")
        elif isinstance(value, dict):
            return {
                key: item if key in _UNMASKED and not masks_all else self._masked(item, masks_all=key == "notes")
                for key, item in value.items()
            }
        elif isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return value

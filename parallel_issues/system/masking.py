"""Taking secrets out of logs and records."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from parallel_issues.model.commit import are_ids
from parallel_issues.structs import Struct, asdict

# Fields that the code acts on. A variable such as CACHE_KEY may well hold a folder's name.
_UNMASKED = frozenset(
    {"id", "key", "name", "member", "agent", "host", "branch", "patch_branch", "kept_worktree", "url"}
    | {"files", "changed_files", "claims", "leave", "keys"}
)
_T = TypeVar("_T")


class SecretMask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)
        self.longest = max((len(os.fsencode(secret)) for secret in self._secrets), default=0)

    def data(self, data: bytes) -> bytes:
        """The length stays the same, so that offsets into a log hold."""
        for secret in map(os.fsencode, self._secrets):
            data = data.replace(secret, b"*" * len(secret))
        return data

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def record(self, value: _T) -> _T:
        """A copy of the record, with every text in it masked."""
        masked: _T = self._masked(value) if self._secrets else value
        return masked

    def _masked(self, value: Any) -> Any:
        if type(value) is str:  # and no enum
            return value if are_ids(value) else self.text(value)
        if isinstance(value, Struct):
            fields = {name: self._masked(item) for name, item in asdict(value).items() if name not in _UNMASKED}
            return replace(value, **fields)
        if isinstance(value, Mapping):
            return {key: self._masked(item) for key, item in value.items()}
        return type(value)(map(self._masked, value)) if type(value) in (list, tuple) else value

"""GitHub's HTTP responses, and what they say about errors and rate limits."""

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from parallel_issues.structs import Struct
from parallel_issues.text import one_line

Json = Any


def dig(value: Json, *path: str | int) -> Json:
    """The value at `path`, or None where any step is null or missing."""
    for step in path:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value


class HttpResponse(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: Json  # the text itself, if it is not JSON

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def errors(self) -> list[Json]:
        return dig(self.body, "errors") or []

    @property
    def message(self) -> str:
        details = [dig(error, "message") or dig(error, "code") or error for error in self.errors[:3]]
        return one_line(": ".join(str(part) for part in (dig(self.body, "message"), *details) if part), 400)

    @property
    def is_rate_limit(self) -> bool:
        if self.status == 200:  # from GraphQL
            return any(
                "RATE_LIMIT" in str(dig(error, "type")) or "rate limit" in str(dig(error, "message"))
                for error in self.errors
            )
        says_so = any(words in self.message.lower() for words in ("rate limit", "abuse detection", "too quickly"))
        if self.status == 403:
            return says_so or "retry-after" in self.headers or self.headers.get("x-ratelimit-remaining") == "0"
        return self.status == 429 or (self.status == 422 and says_so)

    @property
    def retry_after(self) -> float | None:
        """The seconds to wait, where the headers say."""
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after"])
        if self.headers.get("x-ratelimit-remaining") == "0":
            with suppress(KeyError, ValueError):
                # Both times are by GitHub's clock, in whole seconds.
                now = parsedate_to_datetime(self.headers["date"]).timestamp()
                return max(float(self.headers["x-ratelimit-reset"]) - now, 0) + 1
        return None

"""HTTP to GitHub: what an answer means, and when to ask again."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urljoin

import requests
import tenacity
from github import Auth, Github
from github.Requester import Requester

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.address import Address, is_loopback
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

Json = Any
OnWait = Callable[[str, float], None]  # the cause, and the seconds until the next try
T = TypeVar("T")

API_VERSION = "2022-11-28"
_TIMEOUT = 15
_UNSTATED_LIMIT_WAIT = 60.0
_SETTLING = 3.0  # a write with an unclear answer may still be under way, and a look too soon would miss it
_LONGEST_BACKOFF = 8.0
_LONGEST_BLIND_WAIT = 15
_DOWNLOAD_TAIL = 1 << 20


class TooHeavy(Outage):
    """What GitHub answers when a query runs out of time or resources. A smaller one may succeed."""


def dig(value: Json, *path: str | int) -> Json:
    """The value at `path`, or None where any step is null or missing."""
    for step in path:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value


class Reply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: Json

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        details = [dig(error, "message") or dig(error, "code") or error for error in dig(self.body, "errors") or ()]
        return one_line(": ".join(str(part) for part in (dig(self.body, "message"), *details[:3]) if part), 400)


class Api:
    def __init__(self, address: Address, token: str, patience: float, on_wait: OnWait | None) -> None:
        self.address = address
        self._token = token
        self._patience = patience
        self._on_wait = on_wait
        # PyGithub would resend writes, and sleep before every GraphQL read as if it were one.
        self._requester = Github(
            auth=Auth.Token(token), base_url=address.api_url, user_agent="parallel-issues", api_version=API_VERSION,
            retry=None, seconds_between_requests=None, seconds_between_writes=None, timeout=_TIMEOUT,
        ).requester  # fmt: skip
        self.graphql_url = self._requester.graphql_url
        self._lock = threading.RLock()  # the requester keeps each request on its shared connection
        self._retrying = False
        self._write_gap = 0.0 if is_loopback(address.api_url) else 1.0
        self._next_write = 0.0
        self._limits_in_a_row = 0

    def persist(self, step: Callable[[], T], patience: float | None = None) -> T:
        """Repeat `step` through passing faults. One that writes must begin by looking for its own earlier write."""
        with self._lock:
            if self._retrying:  # the outermost step owns the time, and starts again from its beginning
                return step()
            self._retrying = True
            try:
                return tenacity.Retrying(
                    retry=tenacity.retry_if_exception_type(Outage),
                    wait=_pause,
                    stop=tenacity.stop_before_delay(min(self._patience, patience or self._patience)) | _Hopeless(),
                    before_sleep=self._announce,
                    reraise=True,
                )(step)
            finally:
                self._retrying = False

    def get(self, path: str, **parameters: str | int) -> Reply:
        return self.persist(lambda: self.send("GET", path, parameters=parameters))

    def pages(self, path: str, **parameters: str | int) -> Iterator[Reply]:
        page = 1
        while True:
            reply = self.get(path, **parameters, per_page=100, page=page)
            yield reply
            if not reply.ok or 'rel="next"' not in reply.headers.get("link", ""):
                return
            page += 1

    def listing(self, path: str, doing: str, **parameters: str | int) -> list[Json]:
        return [item for reply in self.pages(path, **parameters) for item in self.accepted(reply, doing) or ()]

    def optional_listing(self, path: str, key: str | None = None, **parameters: str | int) -> list[Json] | None:
        """None where the server lacks it or the token may not read it. `key` holds the list within each page."""
        items: list[Json] = []
        for reply in self.pages(path, **parameters):
            page = dig(reply.body, key) if key else reply.body
            if not reply.ok or not isinstance(page, list):
                return None
            items += page
        return items

    def write(self, verb: str, path: str, body: Json = None) -> Reply:
        """Sent exactly once."""
        with self._lock:
            if (early := self._next_write - time.monotonic()) > 0:
                time.sleep(early)
            try:
                return self.send(verb, path, body)
            except Outage as outage:
                if outage.retry_after is None and self._write_gap:
                    outage.retry_after = _SETTLING
                raise
            finally:
                self._next_write = time.monotonic() + self._write_gap

    def accepted(self, reply: Reply, doing: str) -> Json:
        """The body of a successful reply, or else a Refusal."""
        if reply.ok:
            return reply.body
        advice = {
            403: "Give the token read and write access to its contents, issues and pull requests",
            404: "Check that it exists and that the token can see it",
            301: "Set GITHUB_API_URL to the server's present address",
        }.get(reply.status, "Put that right on GitHub")
        said = f"{reply.status} {reply.message}".strip()
        raise Refusal(f"GitHub refused to {doing} in {self.address.repo} ({said}). {advice}, then try again.")

    def send(self, verb: str, path: str, body: Json = None, parameters: Mapping[str, Any] | None = None) -> Reply:
        """One request. Passing faults and a bad token are raised; any other answer is returned."""
        where = self.address.api_url
        try:
            with self._lock:
                status, headers, text = self._requester.requestJson(verb, path, dict(parameters or {}), input=body)
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise Outage(f"The secure connection to {where} broke off.") from None
            raise Refusal(f"The certificate of {where} is not trusted. Set REQUESTS_CA_BUNDLE to its CA.") from None
        except requests.ReadTimeout:
            raise TooHeavy(f"{where} did not answer in time.") from None
        except requests.RequestException as error:
            raise Outage(f"{where} could not be reached ({type(error).__name__}).") from None
        except RuntimeError:  # how PyGithub declines a 301 to another host
            return Reply(301, {}, {"message": "Moved Permanently"})
        reply = Reply(status, headers, _decoded(self._without_token(text)))
        self._raise_for_fault(reply)
        return reply

    def download(self, path: str) -> str | None:
        """The end of a text that GitHub serves through a redirect. The token stays behind."""
        reply = self.send("GET", path)
        if reply.ok or "location" not in reply.headers:
            return reply.body if reply.ok and isinstance(reply.body, str) else None
        url, tail, deadline = urljoin(self.address.api_url, reply.headers["location"]), b"", time.monotonic() + 20
        try:
            with requests.get(url, stream=True, timeout=_TIMEOUT, auth=Requester.noopAuth) as response:  # no .netrc
                if not response.ok:
                    return None
                for chunk in response.iter_content(_DOWNLOAD_TAIL):
                    tail = (tail + chunk)[-_DOWNLOAD_TAIL:]
                    if time.monotonic() > deadline:
                        return None
        except requests.RequestException:
            raise Outage("A log could not be downloaded.") from None
        return self._without_token(tail.decode("utf-8-sig", errors="replace"))

    def _raise_for_fault(self, reply: Reply) -> None:
        if _is_rate_limit(reply):
            self._limits_in_a_row += 1
            raise Outage(f"GitHub's rate limit is reached ({reply.message or reply.status}).", self._limit_ends(reply))
        self._limits_in_a_row = 0
        if reply.status == 401:
            raise Refusal(
                f"{self.address.host} does not accept the token (401 {reply.message}). It may have expired: "
                "put a valid one in GH_TOKEN, or log in with `gh auth login`."
            )
        if reply.status == 408 or (reply.status >= 500 and reply.status != 501):
            kind = TooHeavy if reply.status in (502, 504) else Outage
            raise kind(f"GitHub answered {reply.status} {reply.message}".strip() + ".", _retry_after(reply))

    def _limit_ends(self, reply: Reply) -> float:
        if (stated := _retry_after(reply)) is not None:
            return stated
        if reply.headers.get("x-ratelimit-remaining") == "0":
            with suppress(KeyError, ValueError):
                # Both times are by GitHub's clock, in whole seconds.
                now = parsedate_to_datetime(reply.headers["date"]).timestamp()
                return max(float(reply.headers["x-ratelimit-reset"]) - now, 0) + 1
        return _UNSTATED_LIMIT_WAIT * min(self._limits_in_a_row, 15)

    def _announce(self, state: tenacity.RetryCallState) -> None:
        if self._on_wait and state.outcome:
            self._on_wait(str(state.outcome.exception()), state.upcoming_sleep)

    def _without_token(self, text: str) -> str:
        # A short value, such as a test's `token`, would turn up inside unrelated text.
        return text.replace(self._token, "***") if len(self._token) >= 20 else text


def _decoded(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _is_rate_limit(reply: Reply) -> bool:
    if reply.status == 200:  # GraphQL's way
        errors = dig(reply.body, "errors") or ()
        return any("RATE_LIMIT" in str(dig(e, "type")) or "rate limit" in str(dig(e, "message")) for e in errors)
    spent = "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"
    says_so = any(words in reply.message.lower() for words in ("rate limit", "abuse detection", "too quickly"))
    return reply.status == 429 or (reply.status == 403 and spent) or (reply.status in (403, 422) and says_so)


def _retry_after(reply: Reply) -> float | None:
    try:
        return float(reply.headers["retry-after"])
    except (KeyError, ValueError):
        return None


class _Hopeless(tenacity.stop.stop_base):
    """A rate limit says when it ends, and is worth a long wait. A server that is down does not."""

    def __call__(self, retry_state: tenacity.RetryCallState) -> bool:
        error = retry_state.outcome.exception() if retry_state.outcome else None
        return retry_state.idle_for > _LONGEST_BLIND_WAIT and not (isinstance(error, Outage) and error.retry_after)


def _pause(state: tenacity.RetryCallState) -> float:
    backoff = tenacity.wait_exponential(multiplier=0.25, max=_LONGEST_BACKOFF)(state)
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, Outage) and error.retry_after else 0.0
    return max(backoff, asked)

"""Every request to GitHub, ours or PyGithub's: reads are retried, and a write is sent once."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urljoin

import requests
from github import Auth, GithubException, UnknownObjectException
from github.Requester import Requester

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.address import Address, is_loopback
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.retries import OnWait, Retries
from parallel_issues.structs import Struct
from parallel_issues.system.login import Login
from parallel_issues.text import one_line

T = TypeVar("T")

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
_TIMEOUT = 15
_UNSTATED_LIMIT_WAIT = 60.0
_WAIT_AFTER_UNCLEAR_WRITE = 3.0  # the write may still be under way, and a look too soon would miss it
_DOWNLOAD_TAIL = 1 << 20


class QueryTooCostly(Outage):
    """A query ran out of time or resources. A smaller one may succeed."""


class HttpResponse(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: Json  # the text itself, if it is not JSON

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_cut_short(self) -> bool:
        """It has no body, or only the start of some JSON."""
        return self.body is None or (isinstance(self.body, str) and self.body.lstrip()[:1] in ("", "{", "["))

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


class _CurrentToken(Auth.Token):
    def __init__(self, login: Login) -> None:
        super().__init__(login.token)
        self._login = login

    @property
    def token(self) -> str:
        return self._login.token


class Api(Requester):
    """PyGithub's requester, with our own retries and spacing of writes.

    PyGithub's retries would resend writes. Its spacing goes by the wall clock, and takes GraphQL reads for writes.
    """

    def __init__(self, address: Address, login: Login, retry_for: float, on_wait: OnWait | None) -> None:
        super().__init__(
            _CurrentToken(login), address.api_url, _TIMEOUT, "parallel-issues", PAGE_SIZE,
            verify=True, retry=None, pool_size=None, lazy=True, api_version=API_VERSION,
        )  # fmt: skip
        self.address = address
        self._login = login
        self._retries = Retries(retry_for, on_wait)
        self._lock = threading.RLock()  # PyGithub keeps each request on its shared connection
        self._write_gap = 0.0 if is_loopback(address.api_url) else 1.0
        self._next_write = 0.0
        self._limits_in_a_row = 0

    def requestJsonAndCheck(
        self,
        verb: str,
        url: str,
        parameters: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        input: Json = None,
        follow_302_redirect: bool = False,
    ) -> tuple[dict[str, Any], Json]:
        """What PyGithub's objects call. It raises Outage, Refusal for a bad token, or else GithubException."""
        url = self.add_parameters_to_url(url, parameters or {})

        def request() -> HttpResponse:
            answer = self.send(verb, url) if verb == "GET" else self.write(verb, url, input)
            if answer.status in (200, 201) and answer.is_cut_short:  # it would pass for an empty list
                raise Outage(f"{self.address.api_url} answered {answer.status} with no data.")
            return answer

        response = self.retry(request) if verb == "GET" else request()
        if not response.ok:
            kind = UnknownObjectException if response.status == 404 else GithubException
            raise kind(response.status, message=response.message)
        if response.body and isinstance(response.body, str):
            raise GithubException(response.status, message="with a text that is not JSON")
        return self._next_page_header(url, response), response.body or {}

    def retry(self, step: Callable[[], T], at_most: float = float("inf")) -> T:
        with self._lock:
            return self._retries(step, at_most)

    def write(self, verb: str, url: str, body: Json = None) -> HttpResponse:
        """Sent exactly once."""
        with self._lock:
            time.sleep(max(self._next_write - time.monotonic(), 0))
            try:
                return self.send(verb, url, body)
            except Outage as outage:
                if outage.retry_after is None and self._write_gap:
                    outage.retry_after = _WAIT_AFTER_UNCLEAR_WRITE
                raise
            finally:
                self._next_write = time.monotonic() + self._write_gap

    def send(self, verb: str, url: str, body: Json = None) -> HttpResponse:
        """One request. An outage and a bad token are raised, and any other response is returned."""
        server = self.address.api_url
        try:
            with self._lock:
                token = self._login.token
                status, headers, text = self.requestJson(verb, url, input=body)
                if status == 401 and self._login.has_newer_than(token):  # nothing was done, so a write too may go again
                    status, headers, text = self.requestJson(verb, url, input=body)
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise Outage(f"The secure connection to {server} broke off.") from None
            raise Refusal(f"The certificate of {server} is not trusted. Set REQUESTS_CA_BUNDLE to its CA.") from None
        except requests.ReadTimeout:
            raise QueryTooCostly(f"{server} did not answer in time.") from None
        except requests.RequestException as error:
            raise Outage(f"{server} could not be reached ({type(error).__name__}).") from None
        except RuntimeError:  # how PyGithub declines a 301 to another host
            return HttpResponse(301, {}, {"message": "Moved Permanently"})
        content = self._without_token(text)
        with suppress(ValueError):
            content = json.loads(content)
        response = HttpResponse(status, headers, content)
        self._raise_for_fault(response)
        return response

    def download(self, url: str) -> str | None:
        """The end of a text that GitHub serves through a redirect. The token is not sent to where that leads."""
        redirect = self.send("GET", url)
        if redirect.ok:
            return redirect.body if isinstance(redirect.body, str) else None
        if "location" not in redirect.headers:
            return None
        location = urljoin(self.address.api_url, redirect.headers["location"])
        deadline = time.monotonic() + 20
        tail = b""
        try:
            with requests.get(location, stream=True, timeout=_TIMEOUT, auth=self.noopAuth) as response:  # no .netrc
                if not response.ok:
                    return None
                for chunk in response.iter_content(_DOWNLOAD_TAIL):
                    tail = (tail + chunk)[-_DOWNLOAD_TAIL:]
                    if time.monotonic() > deadline:
                        return None
        except requests.RequestException:
            raise Outage("A log could not be downloaded.") from None
        return self._without_token(tail.decode("utf-8-sig", errors="replace"))

    def refusal(self, action: str, status: int, message: str | None) -> Refusal:
        advice = {
            403: "Give the token read and write access to its contents, issues and pull requests",
            404: "Check that it exists and that the token can see it",
            301: "Set GITHUB_API_URL to the server's present address",
        }.get(status, "Put that right on GitHub")
        said = f"{status} {message or ''}".strip()
        return Refusal(f"GitHub refused to {action} in {self.address.repo} ({said}). {advice}, then try again.")

    @contextmanager
    def trying_to(self, action: str) -> Iterator[None]:
        """Turns PyGithub's exception into a Refusal that names the action."""
        try:
            yield
        except GithubException as error:
            raise self.refusal(action, error.status, error.message) from None

    def _next_page_header(self, url: str, response: HttpResponse) -> dict[str, str]:
        """The next page's parameters on the URL that we asked for, as behind a proxy GitHub's own is no use."""
        for link in requests.utils.parse_header_links(response.headers.get("link", "")):
            if link.get("rel") == "next":
                next_page = self.add_parameters_to_url(url, self.get_parameters_of_url(link["url"]))
                return {"link": f'<{next_page}>; rel="next"'}
        return {}

    def _raise_for_fault(self, response: HttpResponse) -> None:
        status, message, wait = response.status, response.message, response.retry_after
        if response.is_rate_limit:
            self._limits_in_a_row += 1
            if wait is None:
                wait = _UNSTATED_LIMIT_WAIT * min(self._limits_in_a_row, 15)
            raise Outage(f"GitHub's rate limit is reached ({message or status}).", wait)
        self._limits_in_a_row = 0
        if status == 401:
            raise self._login.fault(
                f"{self.address.host} does not accept the token (401 {message}). It may have expired: "
                "put a valid one in GH_TOKEN, or log in with `gh auth login`."
            )
        if status == 408 or (status >= 500 and status != 501):
            kind = QueryTooCostly if status in (502, 504) else Outage
            raise kind(f"GitHub answered {status} {message}".strip() + ".", wait)

    def _without_token(self, text: str) -> str:
        # A short value, such as a test's `token`, would turn up inside unrelated text.
        token = self._login.token
        return text.replace(token, "***") if len(token) >= 20 else text

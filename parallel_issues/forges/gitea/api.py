"""Every request to Gitea: reads are retried, and a write is sent once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from typing import TypeVar

import requests

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.address import Address
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.retries import OnWait, Retries
from parallel_issues.system.login import Login
from parallel_issues.text import one_line

K = TypeVar("K")
T = TypeVar("T")

_READ_TIMEOUT, _WRITE_TIMEOUT = 30, 120  # a merge is done while its request waits
_PAGE_SIZE = 50
_AT_ONCE = 4
_LOG_TAIL = 1 << 20
_GUESSED = "An ssh remote does not say where the server's web pages are. If they are elsewhere, set GITEA_URL to them."
_ADVICE = {
    403: "Give the token the scopes write:repository, write:issue and read:user, and its user write access",
    404: "Check that it exists and that the token can see it",
}


class GiteaRefusal(Refusal):
    def __init__(self, text: str, status: int, said: str) -> None:
        super().__init__(text)
        self.status, self.said = status, said


class GiteaApi:
    """A path that starts with `/` is from the API's root, and any other from the repository."""

    def __init__(self, address: Address, login: Login, retry_for: float, on_wait: OnWait | None = None) -> None:
        self.address, self.repo = address, address.repo
        self.retry = Retries(retry_for, on_wait)
        self._login = login
        self._is_in_doubt = address.is_guessed  # until it has answered
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "parallel-issues"

    def get(self, path: str, **query: str | int) -> Json:
        return self._read(path, query)[0]

    def find(self, path: str) -> Json:
        """None if it is missing, or closed to the token."""
        with suppress(GiteaRefusal):
            return self.get(path)
        return None

    def get_unless_missing(self, path: str) -> Json:
        try:
            return self.get(path)
        except GiteaRefusal as refusal:
            if refusal.status != 404:
                raise
        return None

    def pages(self, path: str, key: str | None = None, *, has_gaps: bool = False, **query: str | int) -> Iterator[Json]:
        """A list's items. With `has_gaps`, the server thins out each page, so only an empty one is the last."""
        size, last = self._page_size, None
        for number in count(1):
            body, total = self._read(path, {**query, "limit": size, "page": number})
            items = (dig(body, key) if key else body) or []
            if items == last and total <= (number - 1) * size:  # some lists come whole, whichever page is asked for
                return
            yield from items
            if len(items) > size or not (len(items) == size or total > number * size or (has_gaps and items)):
                return
            last = items

    def each(self, read: Callable[[K], T], keys: Iterable[K]) -> dict[K, T]:
        """Several at a time, since Gitea has no request for many things at once."""
        wanted = list(dict.fromkeys(keys))
        found: dict[K, T] = {}

        def read_one(key: K) -> None:
            found[key] = self.retry.once(partial(read, key))

        def read_the_rest() -> None:
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(read_one, [key for key in wanted if key not in found]))

        self.retry(read_the_rest)
        return {key: found[key] for key in wanted}

    def write(self, action: str, verb: str, path: str, body: Json = None) -> Json:
        """`action` completes "Gitea refused to"."""
        response = self._send(action, verb, self._url(path), body=body)
        return self._parse(response) if response.content else None

    def download(self, path: str) -> str:
        """The end of a text, from the API or from a whole address on this server."""
        url = path if path.startswith(f"{self.address.web_url}/") else self._url(path)
        response, tail = self._send("give a log", "GET", url, stream=True), b""
        with response, suppress(requests.RequestException):
            for chunk in response.iter_content(_LOG_TAIL):
                tail = (tail + chunk)[-_LOG_TAIL:]
        is_text = response.headers.get("content-type", "").startswith("text/plain")  # and not a page to sign in on
        return tail.decode(errors="replace").replace(self._login.token, "***") if is_text else ""

    @cached_property
    def _page_size(self) -> int:
        return min(dig(self.find("/settings/api"), "max_response_items") or _PAGE_SIZE, _PAGE_SIZE)

    def _url(self, path: str) -> str:
        return self.address.api_url + (path if path.startswith("/") else f"/repos/{self.repo}/{path}".rstrip("/"))

    def _read(self, path: str, query: dict[str, str | int]) -> tuple[Json, int]:
        """Also gives the length of the whole list, where the server states it."""

        def request() -> tuple[Json, int]:
            response = self._send(f"show {path.lstrip('/') or 'the repository'}", "GET", self._url(path), query)
            total = response.headers.get("x-total-count", "")
            return self._parse(response), int(total) if total.isdecimal() else 0

        return self.retry(request)

    def _parse(self, response: requests.Response) -> Json:
        try:
            return response.json()
        except ValueError:
            if "html" in response.headers.get("content-type", ""):
                advice = "Set GITEA_URL to the address of its web pages"
                raise Refusal(f"{self.address.api_url} answers with a page, not as Gitea's API. {advice}.") from None
            raise Outage(f"{self.address.api_url} answered {response.status_code} with no data.") from None

    def _send(
        self, action: str, verb: str, url: str, query: Json = None, body: Json = None, *, stream: bool = False
    ) -> requests.Response:
        server, is_read = self.address.web_url, verb == "GET"
        try:
            # A redirect would turn a write into a read, which would then pass for its success.
            response = self._session.request(
                verb, url, params=query, json=body, auth=self._authorize, stream=stream, allow_redirects=is_read,
                timeout=_READ_TIMEOUT if is_read else _WRITE_TIMEOUT,
            )  # fmt: skip
        except requests.RequestException as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                cause = f"{server} could not be reached ({type(error).__name__})."
                raise Outage(f"{cause} {_GUESSED}" if self._is_in_doubt else cause) from None
            raise Refusal(f"The certificate of {server} is not trusted. Set REQUESTS_CA_BUNDLE to its CA.") from None
        status = response.status_code
        if status < 300:
            self._is_in_doubt = False
            return response
        said = _message(response).replace(self._login.token, "***")
        answer = f"{status} {said}".strip()
        if self._is_in_doubt and status < 500 and not said:
            raise Refusal(f"{server} does not answer as Gitea ({answer}). {_GUESSED}")
        if status == 401:
            advice = "It may have been deleted: put a valid one in GITEA_TOKEN"
            raise Refusal(f"{self.address.host} does not accept the token ({answer}). {advice}.")
        if status in (408, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            raise Outage(f"Gitea answered {answer}.", float(wait) if wait.isdecimal() else None)
        advice = _ADVICE.get(status, "Put that right on Gitea")
        if status < 400:
            advice = "Set `origin` or GITEA_URL to the server's present address"
        text = f"Gitea refused to {action} in {self.repo} ({answer}). {advice}, then try again."
        raise GiteaRefusal(text, status, said)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, so that a login in ~/.netrc does not take its place."""
        request.headers["Authorization"] = f"token {self._login.token}"
        return request


def answers_as_gitea(address: Address) -> bool:
    """One that shows nothing without a login is known by the words in which it says so."""
    with suppress(requests.RequestException, ValueError):
        body = requests.get(f"{address.api_url}/version", timeout=5, auth=lambda request: request).json()
        return bool(dig(body, "version")) or "signed in user" in str(dig(body, "message"))
    return False


def _message(response: requests.Response) -> str:
    with suppress(ValueError, requests.RequestException):
        return one_line(str(dig(response.json(), "message") or ""), 400)
    return ""

import io

import pytest
import requests

from parallel_issues.errors import Outage, Refusal, UserError
from parallel_issues.forges.gitea import address
from parallel_issues.forges.gitea.api import GiteaApi
from parallel_issues.forges.gitea.rules import BranchProtection
from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.query import IssueNumbers, parse_issue_numbers
from parallel_issues.system.login import Login


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch):
    monkeypatch.delenv("GITEA_URL", raising=False)
    monkeypatch.setattr(address, "ssh_host", lambda alias: {"work": "git.example.com"}.get(alias, alias))


@pytest.mark.parametrize(
    ("remote", "site"),
    [
        ("https://git.example.com/acme/shop", "https://git.example.com"),
        ("http://ana:secret@git.example.com:3000/tools/code/acme/shop.git/", "http://git.example.com:3000/tools/code"),
        ("http://[::1]:3000/acme/shop.git", "http://[::1]:3000"),
        ("ssh://git@git.example.com:2222/acme/shop.git", "https://git.example.com"),
        ("git@git.example.com:acme/shop.git", "https://git.example.com"),
        ("work:acme/shop.git", "https://git.example.com"),
        ("/srv/git/acme/shop.git", None),
        ("https://git.example.com/shop.git", None),
    ],
)
def test_the_server_and_the_repository_come_from_the_remote(remote, site):
    found = address.from_url(remote)

    assert (found and (found.repo, found.api_url)) == (site and ("acme/shop", f"{site}/api/v1"))


def test_a_variable_says_what_an_ssh_remote_cannot(monkeypatch):
    monkeypatch.setenv("GITEA_URL", "https://git.example.com:3000/code/api/v1/")
    assert address.from_url("work:acme/shop.git").web_url == "https://git.example.com:3000/code"
    monkeypatch.setenv("GITEA_URL", "git.example.com")
    with pytest.raises(UserError, match="GITEA_URL is not an address"):
        address.from_url("work:acme/shop.git")


@pytest.mark.parametrize("is_another_site", [False, True])
def test_a_web_address_that_an_ssh_remote_does_not_tell_is_asked_for(monkeypatch, is_another_site):
    def request(session, verb, url, **options):
        assert url == "https://git.example.com/api/v1/repos/acme/shop"
        if not is_another_site:
            raise requests.ConnectionError
        page = requests.Response()
        page.status_code, page.raw = 404, io.BytesIO(b"<h1>Not found</h1>")
        return page

    monkeypatch.setattr(requests.Session, "request", request)
    api = GiteaApi(address.from_url("git@git.example.com:acme/shop.git"), Login(lambda: "made-up"), retry_for=0)

    with pytest.raises((Outage, Refusal), match=r"^https://git.example.com .*An ssh remote .* set GITEA_URL"):
        api.get("")


def test_githubs_token_is_never_taken(monkeypatch):
    monkeypatch.delenv("GITEA_TOKEN", raising=False)
    monkeypatch.setenv("GH_TOKEN", "made-up")
    with pytest.raises(UserError, match="put it in GITEA_TOKEN"):
        address.find_token("git.example.com")


def test_an_issues_address_may_have_a_port_and_a_sub_path():
    site = "http://git.example.com:3000/code"
    links = f"{site}/acme/shop/pulls/4", f"{site}/acme/lib/issues/5", "https://example.com/docs/acme/lib/issues/6"
    reading = Reader([], "acme/shop", site=site).read("Hats", f"Depends on {' and '.join(links)}", number=9)

    assert parse_issue_numbers([f"{site}/acme/shop/issues/3"]) == IssueNumbers(
        (3,), "acme/shop", "git.example.com:3000"
    )
    assert [mention.target for mention in reading.waits_for] == [Ref(4), Ref(5, "acme/lib")]
    with pytest.raises(UserError, match="not an issue number"):
        parse_issue_numbers(["https://github.com/acme/shop/tree/main/issues/3"])


def test_a_required_glob_stands_for_its_matches_or_is_still_awaited():
    protection = BranchProtection(("CI / {lint,test} *", "deploy/*", r"odd \[1\]"))
    present = ["CI / test (pull_request)", "CI / docs (push)", "odd [1]"]

    assert protection.required_checks(present) == {"CI / test (pull_request)", "deploy/*", "odd [1]"}

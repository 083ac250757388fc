import pytest

from parallel_issues.errors import UserError
from parallel_issues.forges.gitea import address
from parallel_issues.forges.gitea.rules import BranchProtection
from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.query import IssueNumbers, parse_issue_numbers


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


def test_githubs_token_is_never_taken(monkeypatch):
    monkeypatch.delenv("GITEA_TOKEN", raising=False)
    monkeypatch.setenv("GH_TOKEN", "made-up")
    with pytest.raises(UserError, match="put it in GITEA_TOKEN"):
        address.find_token("git.example.com")


def test_an_issues_address_may_have_a_port_and_a_sub_path():
    site = "http://git.example.com:3000/code"
    reading = Reader([], "acme/shop").read("Hats", f"Depends on {site}/acme/shop/pulls/4", number=9)

    assert parse_issue_numbers([f"{site}/acme/shop/issues/3"]) == IssueNumbers((3,), "acme/shop")
    assert [mention.target for mention in reading.waits_for] == [Ref(4)]
    with pytest.raises(UserError, match="not an issue number"):
        parse_issue_numbers(["https://github.com/acme/shop/tree/main/issues/3"])


def test_a_required_glob_stands_for_its_matches_or_is_still_awaited():
    protection = BranchProtection(("CI / {lint,test} *", "deploy/*", r"odd \[1\]"))
    present = ["CI / test (pull_request)", "CI / docs (push)", "odd [1]"]

    assert protection.required_checks(present) == {"CI / test (pull_request)", "deploy/*", "odd [1]"}

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.forges.address import Address
from parallel_issues.forges.github.address import find_token, locate, on_github, parse_remote, token_warning
from parallel_issues.system.git import Git
from parallel_issues.system.process import TOKEN_VARIABLES

DOT_COM = Address("acme/shop", "https://api.github.com", "github.com")


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a script on PATH. `gh` and `ssh` start as ones that fail, so the machine's own are never asked."""

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    for name in ("GITHUB_API_URL", "GH_HOST", *TOKEN_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    install("gh", "exit 1")
    install("ssh", "exit 1")
    return install


@pytest.fixture
def clone(tmp_path, program):
    def make(origin):
        git = Git(tmp_path)
        git.run("init", "-q", "--template=")
        git.run("remote", "add", "origin", origin)
        return git

    return make


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://user:secret@GitHub.com:443/acme/shop.git/",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com-work:acme/shop.git",
    ],
)
def test_spellings_of_a_remote(url):
    assert parse_remote(url) == ("github.com", "acme/shop")


@pytest.mark.parametrize(
    "url",
    ["/srv/shop.git", "acme/shop", "file:///acme/shop", "C:/acme/shop", "https://h.test/a/b/c", "https://h:x/a/b"],
)
def test_what_is_no_remote(url):
    assert parse_remote(url) is None


@given(st.lists(st.sampled_from(["https://", "ssh://", "a", "b.c", "/", ":", "@", "[", "22", " ", "é", ".."])))
def test_any_text_gives_a_plain_name_or_nothing(pieces):
    found = parse_remote("".join(pieces))
    assert found is None or (found[1].count("/") == 1 and found[1].isascii() and ".." not in found[1].split("/"))


@pytest.mark.parametrize(
    ("origin", "api_url", "known"),
    [
        ("git@github-work:acme/shop", "https://api.github.com", True),
        ("acme@acme.ghe.com:acme/shop.git", "https://api.acme.ghe.com", True),
        ("ssh://git@github.corp.test:2222/acme/shop", "https://github.corp.test/api/v3", True),
        ("https://code.corp.test:8443/acme/shop", "https://code.corp.test:8443/api/v3", False),
        ("git@gitlab.com:acme/shop", None, False),
        ("/srv/shop.git", None, False),
    ],
)
def test_the_api_follows_the_remotes_host(clone, origin, api_url, known):
    git = clone(origin)
    assert (getattr(locate(git, None), "api_url", None), on_github(git)) == (api_url, known)


@pytest.mark.parametrize(
    ("origin", "prefix", "becomes"),
    [("gh:acme/shop", "gh:", "git@github.com:"), ("https://github.com/acme/shop", "https://github.com/", "/srv/")],
)
def test_either_side_of_instead_of(clone, origin, prefix, becomes):
    git = clone(origin)
    git.run("config", f"url.{becomes}.insteadOf", prefix)
    assert locate(git, None) == DOT_COM


@pytest.mark.parametrize("origin", ["work:acme/shop", "git@github.com.work:acme/shop", "ssh://me.corp.test/acme/shop"])
def test_an_ssh_alias_is_looked_up(clone, program, origin):
    program("ssh", "echo hostname ssh.github.com")
    assert locate(clone(origin), None) == DOT_COM


def test_an_alias_that_looks_like_github_may_be_another_server(clone, program):
    program("ssh", '[ "$3" = github.com-corp ] && echo hostname code.corp.test')
    assert locate(clone("git@github.com-corp:acme/shop"), None).host == "code.corp.test"


def test_no_token_goes_to_an_alias_that_ssh_does_not_know(clone, program):
    program("ssh", 'echo "hostname $3"')
    assert locate(clone("git@github.com.work:acme/shop"), None) == DOT_COM


def test_the_enterprise_token_wins_on_enterprise_server_alone(program, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "general")
    monkeypatch.setenv("GITHUB_ENTERPRISE_TOKEN", "second")
    assert find_token("corp.test") == "second"
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "first")
    assert list(map(find_token, ("corp.test", "github.com", "acme.ghe.com"))) == ["first", "general", "general"]


def test_flag_and_variable_win(clone, monkeypatch):
    git = clone("/srv/shop.git")
    assert locate(git, " acme/shop ") == locate(git, "https://github.com/acme/shop") == DOT_COM
    with pytest.raises(UserError, match="OWNER/NAME"):
        locate(git, "shop")
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:8000/")
    assert locate(git, "acme/shop") == Address("acme/shop", "http://127.0.0.1:8000", "github.com")
    monkeypatch.setenv("GITHUB_API_URL", "https://code.corp.test/api/v3")
    assert locate(git, "acme/shop").host == "code.corp.test"
    monkeypatch.setenv("GITHUB_API_URL", "code.corp.test")
    with pytest.raises(UserError, match="GITHUB_API_URL"):
        locate(git, "acme/shop")


def test_where_the_token_comes_from(program, monkeypatch):
    with pytest.raises(UserError, match="Set GH_ENTERPRISE_TOKEN"):
        find_token("corp.test")
    program("gh", 'echo "for-$4"')
    assert find_token("corp.test") == "for-corp.test"
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_second\r\n")
    assert "Actions' own token" in token_warning(find_token("corp.test"))
    monkeypatch.setenv("GH_TOKEN", "ghp_first")
    assert find_token("corp.test") == "ghp_first"
    monkeypatch.setenv("GH_TOKEN", "ghp_secret\nmore")
    with pytest.raises(UserError, match="GH_TOKEN") as raised:
        find_token("corp.test")
    assert "secret" not in str(raised.value)


def test_finding_the_address_does_not_load_pygithub():
    code = "import sys, parallel_issues.forges.github.address; sys.exit('github' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

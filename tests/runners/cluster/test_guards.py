"""What is decided before any server is contacted."""

import os
import subprocess
import sys

import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, GateResult, Job, Outcome, Role, Session
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.connection import find_endpoint
from parallel_issues.runners.cluster.masking import SecretMask
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.structs import replace
from parallel_issues.system.remote import Remote

JOB = Job("r1-1-1", "r1", "1", "A title", "a" * 40, Role.BUILD, "claude", prompt="caf\udce9")


@pytest.fixture
def env(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "temporal.toml"))
    return monkeypatch.setenv


@pytest.mark.parametrize("address", ["temporal.invalid:7233", "192.0.2.1", "127.0.0.1.invalid:1", "[2001:db8::1]:7233"])
def test_plain_text_beyond_loopback_needs_the_flag(env, address):
    with pytest.raises(UserError, match="--temporal-insecure"):
        find_endpoint(Settings(temporal=address))
    assert find_endpoint(Settings(temporal=address, temporal_insecure=True)).options["tls"] is False

    env("TEMPORAL_API_KEY", "a-made-up-key")
    assert find_endpoint(Settings(temporal=address)).options["tls"]
    env("TEMPORAL_TLS", "false")
    with pytest.raises(UserError, match="--temporal-insecure"):
        find_endpoint(Settings(temporal=address))


def test_the_flag_wins_over_the_environment(env):
    with pytest.raises(UserError, match="TEMPORAL_ADDRESS"):
        find_endpoint(Settings())
    env("TEMPORAL_ADDRESS", "localhost:1")
    found = [find_endpoint(Settings(temporal=given)).address for given in (None, "env", "127.0.0.2", " [::1]:2 ")]
    assert found == ["localhost:1", "localhost:1", "127.0.0.2:7233", "[::1]:2"]


@pytest.mark.parametrize("address", ["http://localhost:7233", "localhost:port", ":7233", "localhost@x.invalid:1"])
def test_an_address_is_host_and_port(env, address):
    with pytest.raises(UserError, match="must be HOST:PORT"):
        find_endpoint(Settings(temporal=address))


def test_a_command_line_cannot_be_sent(project):
    project.issue(1)
    refused = project.run("--temporal", "env", "--agent-command", "true")
    assert (refused.status, "never carries a command line" in refused.err) == (2, True)


def test_without_the_extra_a_local_run_works_and_a_cluster_says_what_to_install(project):
    hidden = "import sys; sys.modules['temporalio'] = None; from parallel_issues.cli.main import main; main()"
    project.program = [sys.executable, "-c", hidden]
    project.issue(1)

    assert [project.run().status, project.cli("--help").status, project.cli("logs", "1").status] == [0, 0, 0]
    assert "Removed run" in project.cli("clean", "--older-than", "0s").out
    for refused in (project.run("--temporal", "env"), project.cli("worker")):
        assert (refused.status, "parallel-issues[cluster]" in refused.err) == (2, True)


def test_only_the_two_ends_can_open_an_order():
    ours, theirs, request = sealing.new_key(), sealing.new_key(), wire.JobRequest(JOB, 30)
    sealed = sealing.seal(request, JOB, ours, sealing.public_key(theirs))

    assert sealing.unseal(sealed, theirs, wire.JobRequest) == request
    with pytest.raises(wire.BadMessage, match="somebody else"):
        sealing.unseal(sealed, sealing.new_key(), wire.JobRequest)


@pytest.mark.parametrize(
    "change",
    [{"id": "../x"}, {"run": ""}, {"start": "HEAD"}, {"base": "-x"}, {"session": Session("--flag")}, {"task": "\0"}],
)
def test_fields_that_become_paths_refs_or_arguments_are_checked(change):
    wire.check_request(wire.JobRequest(JOB, 30))
    with pytest.raises(wire.BadMessage, match=f"not valid: {next(iter(change))}"):
        wire.check_request(wire.JobRequest(replace(JOB, **change), 30))


def test_a_workers_credentials_are_masked():
    mask = SecretMask(
        {"A_API_KEY": "sk-12345678", "DB": "pg://u:p4ssw0rd-1@db", "KEYBOARD": "us-layout", "A_TOKEN": "1"}
    )
    outcome = Outcome(Ending.DONE, gates=(GateResult("check", False, "sk-12345678 p4ssw0rd-1 us-layout 1"),))

    assert SecretMask({"CACHE_KEY": JOB.start}).record(replace(outcome, head=JOB.start)).head == JOB.start
    assert mask.record(outcome).gates[0].output == "*** *** us-layout 1"
    assert mask.data(b"a sk-12345678") == b"a ***********"


def test_clones_are_matched_across_spellings_but_not_with_forks(bench):
    def clone_of(url):
        subprocess.run(["git", "config", "remote.origin.url", url], cwd=bench.root, check=True)
        return identify(Remote(bench.git), None)

    ours = clone_of("https://me:a-token@git.invalid/Acme/Shop.git")
    spellings = ["git@git.invalid:acme/shop", "ssh://git@git.invalid:2222/acme/shop.git/", "work:acme/shop.git"]

    assert str(ours) == "git.invalid/acme/shop"
    assert all(clone_of(url).is_same(ours) for url in [*spellings, "/srv/git/acme/shop.git"])
    assert not clone_of("git@git.invalid:someone/shop.git").is_same(ours)
    assert not replace(clone_of("git@other.invalid:acme/shop.git"), roots=("b" * 40,)).is_same(ours)

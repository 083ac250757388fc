import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.runners.cluster.connection import _parse, find_endpoint

PIECES = ["localhost", "A.invalid", "[::1]", ":7233", ":", "0", "99999", "[", "]", "/", "@", "?", " ", "\t", "℀"]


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


@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_any_text_gives_a_user_error_or_an_address_that_reads_back_in_any_case_and_padding(text):
    try:
        address = _parse(text)
    except UserError:
        return
    assert _parse(f" {address.upper()}\r\n") == address
    assert 0 < int(address.rpartition(":")[2]) < 65536

"""The allow-list and its proxy, against servers that the test starts on loopback."""

import socket
from http.client import HTTPConnection

import pytest

from parallel_issues.config.hosts import HostPort
from parallel_issues.errors import UserError
from parallel_issues.system.sandbox.proxy import Proxy, may_resolve_to, upstream_proxies


@pytest.fixture
def proxy():
    """Starts one, and gives its address and the list of what it has refused."""
    started = []

    def start(*hosts, **env):
        refused, listener = [], socket.create_server(("127.0.0.1", 0))
        started.append(Proxy([HostPort.parse(host) for host in hosts], env, refused.append))
        started[-1].serve({listener: None})
        return listener.getsockname(), refused

    yield start
    for each in started:
        each.close()


def exchange(address, data):
    with socket.create_connection(address, 30) as client:
        client.sendall(data.encode())
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read().decode()


def tunnel(address, host):
    connection = HTTPConnection(*address, timeout=30)
    connection.set_tunnel(host)
    connection.request("GET", "/inside")
    return connection.getresponse().read()


@pytest.mark.parametrize(
    ("rule", "wanted", "covered"),
    [
        ("Example.COM.", "example.com:22", True),
        ("example.com", "api.example.com:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "notexample.com:443", False),
        ("example.com:8080", "example.com:443", False),
        ("https://example.com/simple", "example.com:443", True),
        ("example.com", "http://example.com@other.test/", False),
        ("::1", "[0:0::1]:80", True),
        ("bücher.test", "xn--bcher-kva.test:443", True),
    ],
)
def test_what_an_entry_covers(rule, wanted, covered):
    assert HostPort.parse(rule).covers(HostPort.parse(wanted)) == covered


@pytest.mark.parametrize(
    ("rule", "address", "allowed"),
    [
        ("mirror.test", "10.1.2.3", True),
        ("mirror.test", "169.254.7.7", False),
        ("mirror.test", "::ffff:169.254.7.7", False),
        ("169.254.7.7", "169.254.7.7", True),
        ("*.pages.test", "10.1.2.3", False),
        ("*.pages.test", "::ffff:127.0.0.1", False),
        ("*.pages.test", "93.184.216.34", True),
    ],
)
def test_where_a_name_may_lead(rule, address, allowed):
    assert may_resolve_to(HostPort.parse(rule), address) == allowed  # pure: nothing is dialled


def test_plain_requests_and_tunnels_reach_only_listed_hosts(proxy, serve):
    listed, other = serve(), serve()
    address, refused = proxy(listed.host)

    post = "POST http://{}/path?q=1 HTTP/1.1\r\nProxy-Authorization: mine\r\nContent-Length: 4\r\n\r\nbody"
    assert exchange(address, post.format(listed.host)).endswith("hello\n")
    assert tunnel(address, listed.host) == b"hello\n"
    assert listed.seen == [("POST /path?q=1 HTTP/1.1", None, b"body"), ("GET /inside HTTP/1.1", None, b"")]

    assert "sandbox_hosts" in exchange(address, post.format(other.host))
    with pytest.raises(OSError, match="403"):
        tunnel(address, other.host)
    assert " 403 " in exchange(address, "CONNECT made-up.invalid:443 HTTP/1.1\r\n\r\n")
    assert " 400 " in exchange(address, "GET /path HTTP/1.1\r\n\r\n")
    assert (refused, other.seen) == ([other.host, other.host, "made-up.invalid"], [])


def test_a_name_below_a_wildcard_may_not_lead_to_this_machine(proxy, serve, monkeypatch):
    server, look_up = serve(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more))
    address, refused = proxy("*.pages.invalid", "mirror.invalid")

    request = f"GET http://{{}}:{server.server_port}/ HTTP/1.1\r\n\r\n"
    assert " 403 " in exchange(address, request.format("a.pages.invalid"))
    assert (refused, server.seen) == ([f"a.pages.invalid:{server.server_port}"], [])
    assert exchange(address, request.format("mirror.invalid")).endswith("hello\n")


def test_the_users_own_proxy_gets_the_listed_hosts_and_no_second_request(proxy, serve):
    upstream = serve()
    url = f"http://ann:p%40ss@{upstream.host}"
    address, _ = proxy("mirror.invalid", http_proxy=url, HTTPS_PROXY=url)

    two = "GET http://mirror.invalid/a HTTP/1.1\r\n\r\nGET http://other.invalid/ HTTP/1.1\r\n\r\n"
    assert exchange(address, two).count("hello") == 1
    assert tunnel(address, "mirror.invalid:443") == b"hello\n"
    assert [seen[:2] for seen in upstream.seen] == [
        ("GET http://mirror.invalid/a HTTP/1.1", "Basic YW5uOnBAc3M="),
        ("CONNECT mirror.invalid:443 HTTP/1.1", "Basic YW5uOnBAc3M="),
        ("GET /inside HTTP/1.1", None),
    ]
    with pytest.raises(UserError, match="ALL_PROXY"):
        upstream_proxies({"ALL_PROXY": "socks5://proxy.invalid"})

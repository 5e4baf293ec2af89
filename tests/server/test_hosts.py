import socket

import pytest

from hybrid_tf.server.hosts import AllowedHosts
from tests.support import refusal


@pytest.fixture(scope="module")
def hosts():
    return AllowedHosts("0.0.0.0", ["Faces.example", "localhost:8080", "https://secure.example/"])


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1:8501", "LOCALHOST:9", "localhost.", "[::1]:8501", "192.0.2.7:8501", socket.gethostname()],
)
def test_rest_clients_and_the_page_reach_this_machine_by_its_addresses_and_names(hosts, host):
    assert hosts.refusal(host, None) is hosts.refusal(host, f"http://{host}") is None


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        (None, None),
        ("faces.example", None),
        ("faces.example", "https://faces.example:8443"),
        ("127.0.0.1:8501", "https://faces.example"),
        ("127.0.0.1:8501", "https://secure.example"),
        ("127.0.0.1:8501", "http://localhost:8080"),
    ],
)
def test_a_named_proxy_may_keep_or_rewrite_the_host(hosts, host, origin):
    assert hosts.refusal(host, origin) is None


@pytest.mark.parametrize(
    ("host", "origin", "advice"),
    [
        ("other.example:8501", None, "--allow-host other.example "),
        ("other.example:8501", "http://other.example:8501", "--allow-host other.example "),
        ("127.0.0.1.other.example", None, "--allow-host"),
        ("localhost@other.example", None, "the address that the server printed"),
        ("localhost:8501", "null", "the server's own page"),
        ("localhost:8501", "", "the server's own page"),
        ("localhost:8501", "http://localhost:3000", "--allow-host localhost:3000 "),
        ("localhost:8501", "http://localhost", "--allow-host localhost:80 "),
        ("localhost", "http://localhost:3000", "--allow-host localhost:3000 "),
        ("127.0.0.1:8501", "http://192.0.2.7:8501", "--allow-host 192.0.2.7:8501 "),
        ("127.0.0.1:8501", "http://[::1]:3000", "--allow-host [::1]:3000 "),
        ("127.0.0.1:8501", "https://faces.example.other.example", "--allow-host"),
        ("127.0.0.1:8501", "http://secure.example", "--allow-host"),
        (None, "https://other.example", "--allow-host other.example:443 "),
    ],
)
def test_other_sites_are_refused_with_advice(hosts, host, origin, advice):
    assert advice in hosts.refusal(host, origin)


def test_a_pattern_is_refused_before_the_export():
    assert "--allow-host *.example: expected a name" in refusal("serve", "--allow-host", "*.example")

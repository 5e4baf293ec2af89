"""Who may call the server: no other site's page and, where there is a token, only those who have it."""

import hmac
import ipaddress
import re
from collections.abc import Sequence
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.server.hosts import AllowedHosts

TOKEN_VARIABLE = "HYBRID_TF_TOKEN"
_TOKEN = re.compile(r"[!-~]{16,}")


class Refusal(NamedTuple):
    status: int
    message: str


class Access:
    def __init__(self, host: str, proxies: Sequence[str], token: str | None, has_gallery: bool) -> None:
        self._hosts, self._token = AllowedHosts(host, proxies), token
        if token is not None and not _TOKEN.fullmatch(token):
            raise HybridTFError("--token: give 16 or more ASCII characters, with no spaces")
        # A proxy brings other machines to a loopback address too.
        if has_gallery and not token and (proxies or not _is_loopback(host)):
            raise HybridTFError(
                "--gallery: other machines could read and change it; "
                f"set {TOKEN_VARIABLE} or --token to a long random secret"
            )

    def refusal(self, path: str, host: str | None, origin: str | None, authorization: str) -> Refusal | None:
        if message := self._hosts.refusal(host, origin):
            return Refusal(403, message)
        is_public = path in ("/", "/openapi.json") or path.startswith("/page/")
        if not self._token or is_public:
            return None
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode()):
            return None
        return Refusal(401, "the token is missing or wrong; send the header Authorization: Bearer TOKEN")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Keeping other sites' pages out. A browser lets any page post to this machine, but names it in a header."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError

_ADDRESS = re.compile(r"(?:(https?)://)?([\w.-]{1,253}|\[[\w:.%]{2,64}\])(?::([0-9]{1,5}))?/?", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}


class _Address(NamedTuple):
    name: str
    port: int | None

    def covers(self, other: "_Address") -> bool:
        return self.name == other.name and self.port in (None, other.port)


class AllowedHosts:
    """This machine, which listens on `host`, and the user's `proxies`, each a NAME or a NAME:PORT."""

    def __init__(self, host: str, proxies: Iterable[str]) -> None:
        self._proxies = []
        for proxy in proxies:
            if not (address := _parse(proxy)):
                raise HybridTFError(
                    f"--allow-host {proxy}: expected a name, such as faces.example.com, or NAME:PORT"
                )
            self._proxies.append(address)
        machine = socket.gethostname()
        short = machine.partition(".")[0]
        own = "localhost", host, machine, short, f"{short}.local", socket.getfqdn()
        self._names = {name.lower() for name in own} | {proxy.name for proxy in self._proxies}

    def refusal(self, host: str | None, origin: str | None) -> str | None:
        """Why a request with these headers is refused, if it is."""
        target = _parse(host or "")
        if host and not target:
            return "the Host header is not a name or an address; use the address that the server printed"
        # A site can point its own name at this machine (DNS rebinding), but it cannot own an IP address.
        if target and target.name not in self._names and not _is_ip_address(target.name):
            return (
                f"this server does not answer to the name {target.name}; use its IP address, "
                f"or start it with --allow-host {target.name} if that name is yours"
            )
        if origin is None:
            return None
        page = _parse(origin) if "://" in origin else None
        if not page:
            return "a page with no web address may not call this server; open the server's own page"
        is_own_page = (
            target
            and page.name == target.name
            and page.port in ([target.port] if target.port else _DEFAULT_PORTS.values())
        )
        if is_own_page or any(proxy.covers(page) for proxy in self._proxies):
            return None
        name = f"[{page.name}]" if ":" in page.name else page.name
        return (
            f"a page from {origin} may not call this server; open the server's own page, "
            f"or start it with --allow-host {name}:{page.port} if that is your proxy"
        )


def _parse(text: str) -> _Address | None:
    if not (match := _ADDRESS.fullmatch(text.lower())):
        return None
    scheme, name, port = match.groups()
    return _Address(name.strip("[]").removesuffix("."), int(port) if port else _DEFAULT_PORTS.get(scheme))


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True

"""A file in a JSON request: {"b64": "…"}, read as TensorFlow Serving reads it (absl::Base64Unescape)."""

import base64
import re
from typing import Any

_FORM = '{"b64": "<the file in base64>"}'
_WHITESPACE, _PADDING = b" \t\n\v\f\r", b"=."
# Enough to tell a photo's base64 from a word.
_LOOKS_ENCODED = re.compile(r"[\w+/\\\r\n-]{40}", re.ASCII)


def read_file(value: Any) -> bytes:
    """Raises a ValueError that names the cause, and quotes none of the data."""
    text = value["b64"] if isinstance(value, dict) and list(value) == ["b64"] else value
    if not isinstance(text, str):
        raise ValueError(f"expected each row as {_FORM}")
    start = text[:64].lstrip().lower()
    if start.startswith("data:"):
        raise ValueError(f"received a data URI; send only what follows its comma, as {_FORM}")
    if start.startswith(("http://", "https://")):
        raise ValueError(f"received a URL, and this server fetches nothing; send {_FORM}")
    if isinstance(value, dict):
        return _decode(text.encode(errors="replace"))
    if _LOOKS_ENCODED.match(text):
        raise ValueError(f"received a bare string; wrap base64 as {_FORM}")
    return text.encode(errors="replace")  # TensorFlow Serving takes any other string for the file itself.


def _decode(text: bytes) -> bytes:
    """Whitespace may stand anywhere. Padding is whole or absent."""
    padded = text.translate(None, _WHITESPACE)
    digits = padded.rstrip(_PADDING)
    if stray := re.search(rb"[^A-Za-z0-9+/]", digits):
        if stray[0] in b"-_":
            raise ValueError("received URL-safe base64; use the standard alphabet, with + and / for - and _")
        if stray[0] == b"=":
            raise ValueError("the base64 has padding before its end; encode the file in one piece")
        raise ValueError(f"character {stray.start() + 1} is not base64; send {_FORM}")
    missing = -len(digits) % 4
    if missing == 3 or len(padded) - len(digits) not in (0, missing):
        raise ValueError("the base64 is cut short or wrongly padded; send all of it")
    return base64.b64decode(digits + b"=" * missing)

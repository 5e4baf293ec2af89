"""What a gallery takes as a person's name, and as the caller's id for them."""

import unicodedata
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import visible

MAX_LENGTH = 200
# Letters and symbols that draw nothing.
_BLANK = "\u115f\u1160\u2800\u3164\uffa0_"


class Who(NamedTuple):
    """Someone, as a caller refers to them. An `id` must match exactly, and then the name may be empty."""

    name: str = ""
    id: str | None = None

    def __str__(self) -> str:
        return f"{self.name} (id {self.id})".lstrip() if self.id is not None else str(self.name)


def checked_name(name: object) -> str:
    """A person's name as it is stored."""
    return visible(_checked_text("name", name)).strip()


def checked_id(given: object) -> str | None:
    """A whole number stands for its digits."""
    return None if given is None else _checked_text("id", str(given) if type(given) is int else given)


def _checked_text(what: str, text: object) -> str:
    if not (
        isinstance(text, str) and any(unicodedata.category(x)[0] in "LNPS" and x not in _BLANK for x in text)
    ):
        raise HybridTFError(f"{what} {text!r}: is empty, or not text; give the person's {what}")
    if len(text) > MAX_LENGTH or any(unicodedata.category(x) in ("Cc", "Cs", "Zl", "Zp") for x in text):
        raise HybridTFError(f"{what} {text[:MAX_LENGTH]!r}: give up to {MAX_LENGTH} characters on one line")
    return text

"""Rows of faces as one HTML page that loads nothing from elsewhere."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from PIL import Image

from hybrid_tf.storage import staged


class Section(NamedTuple):
    """Each face has a caption, and a picture where one is kept."""

    title: str
    note: str
    faces: Sequence[tuple[Image.Image | None, str]]


def write_page(path: Path, title: str, note: str, sections: Iterable[Section]) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    page = environment.get_template("faces.html").stream(title=title, note=note, sections=sections, uri=_uri)
    with staged(path, private=True) as draft:
        page.dump(str(draft), "utf-8", "replace")


def _uri(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=70)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"

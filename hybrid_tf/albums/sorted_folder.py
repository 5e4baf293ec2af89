"""What `group --output` writes: a folder of faces for each group, a table and a page."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hybrid_tf.albums.face_page import Section, write_page
from hybrid_tf.albums.folder_cache import FolderFaces
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.gallery.names import Who
from hybrid_tf.people.collection import person_key
from hybrid_tf.people.tables import csv_line
from hybrid_tf.storage import staged, write_json

FORMAT_VERSION = 1
_MARKER = ".hybrid-tf-groups"
_FACES_SHOWN, _LONGEST_NAME = 48, 50
# What some system refuses in a file's name, or takes for a hidden file or a device.
_UNSAFE = re.compile(
    r"[\x00-\x1f\ud800-\udfff<>:\"/\\|?*]|^[.#@$]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.I
)


class Group(NamedTuple):
    who: Who | None
    faces: list[int]


def is_one(folder: Path) -> bool:
    return (folder / _MARKER).exists()


def check_is_free(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise HybridTFError(f"{output}: exists already, and is never overwritten; choose a new folder")


def write(output: Path, folder: FolderFaces, groups: Sequence[Group]) -> None:
    names = list(_folder_names(groups))
    with staged(output.resolve(), private=True) as draft:
        write_json(draft / _MARKER, {"format_version": FORMAT_VERSION})
        crops: dict[int, tuple[int, str]] = {}
        for number, (name, group) in enumerate(zip(names, groups, strict=True), 1):
            (draft / name).mkdir()
            for face in group.faces:
                crop = f"{name}/{len(crops) + 1:04}-{_safe(folder.photos[face].stem)}.jpg"
                crops[face] = number, crop
        for face, image in folder.images(list(crops)):
            Image.fromarray(image).save(draft / crops[face][1], quality=95)
        lines = map(csv_line, _rows(folder, groups, crops))
        # A name that is not UTF-8 keeps its bytes, or it would lead to no file.
        table = "".join(f"{x}\n" for x in lines)
        (draft / "photos.csv").write_text(table, "utf-8-sig", sys.getfilesystemencodeerrors())
        sections = (
            Section(
                name,
                f"{len(faces):,} faces" + (", of which these are some" if faces[_FACES_SHOWN:] else ""),
                [
                    (Image.open(draft / crops[x][1]), folder.photos[x].name)
                    for x in faces[:: -(-len(faces) // _FACES_SHOWN)]
                ],
            )
            for name, (_, faces) in zip(names, groups, strict=True)
        )
        advice = "Rename each folder after its person, merge any two of one person, and delete what is wrong."
        write_page(draft / "index.html", f"Groups: {len(groups):,}", advice, sections)
        check_is_free(output)
        if output.exists():  # Windows renames onto no folder, not even an empty one.
            output.resolve().rmdir()


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name[:_LONGEST_NAME])


def _folder_names(groups: Sequence[Group]) -> Iterator[str]:
    """No two are one person to `enroll`."""
    taken = set[str]()
    for number, (who, _) in enumerate(groups, 1):
        name = _safe(who.name) if who else f"group {number:0{len(str(len(groups)))}}"
        while person_key(name) in taken:
            name += f" ({number})"
        taken.add(person_key(name))
        yield name


def _rows(
    folder: FolderFaces, groups: Sequence[Group], crops: dict[int, tuple[int, str]]
) -> Iterator[Sequence[object]]:
    yield "photo", "group", "person", "face", "left", "top", "right", "bottom", "note"
    for photo, found in folder.found.items():
        if isinstance(found, PhotoError) or not found:
            yield photo, *[""] * 7, found.reason if isinstance(found, PhotoError) else "no face found"
            continue
        for face in found:
            (number, crop), described = crops.get(face, (0, "")), folder.faces[face]
            who = groups[number - 1].who if number else None
            yield photo, number or "", who or "", crop, *described.box, described.weakness or ""

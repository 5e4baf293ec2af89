"""People's faces as `check` reads them: from their folders, a manifest or a gallery."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybrid_tf.albums.folder_cache import common_folder, open_folder
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.gallery.pictures import unpack_picture
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.people.sources import read_people_to_enroll


class Filed(NamedTuple):
    """A photo under a name. `faces` are the numbers of its clear faces, the most prominent first."""

    photo: str
    faces: list[int]


class Labelled(NamedTuple):
    """`templates` and `image` load faces by number. `skipped` says why other photos are left out."""

    people: dict[str, list[Filed]]
    templates: Callable[[Sequence[int]], list[Template]]
    image: Callable[[int], np.ndarray | None]
    skipped: list[str]


@contextmanager
def from_photos(source: Path, engine: Engine, cache: Path) -> Iterator[Labelled]:
    collection = read_people_to_enroll(source)
    paths = [Path(each.path) for each in collection.photos]
    with open_folder(common_folder([source]), cache, engine, paths) as folder:
        people: dict[str, list[Filed]] = {}
        for each, path in zip(collection.photos, paths, strict=True):
            found, photo = folder.found[path], str(source / each.name) if source.is_dir() else each.path
            if isinstance(found, list) and (faces := [x for x in found if x in folder.photos]):
                people.setdefault(each.person, []).append(Filed(photo, faces))
        skipped = [*collection.notes, *(f"{x.name}: {x.reason}" for x in collection.rejects), *folder.errors]
        yield Labelled(people, folder.store.templates, folder.image, skipped)


def from_gallery(gallery: Gallery) -> Labelled:
    """A face's number is its photo's id."""
    people, owners, unpictured = dict[str, list[Filed]](), dict[int, int](), 0
    stored = functools.lru_cache(8)(lambda member: {x.id or 0: x for x in gallery.file.stored_photos(member)})
    for member in gallery.file.members():
        for number, photo in stored(member.number).items():
            name = f"photo {number} ({photo.source})" if photo.source else f"photo {number}"
            people.setdefault(str(member.who), []).append(Filed(name, [number]))
            owners[number] = member.number
            unpictured += not (photo.picture or photo.template.face.aligned)

    def image(number: int) -> np.ndarray | None:
        photo = stored(owners[number])[number]
        aligned = photo.template.face.aligned or (photo.picture and unpack_picture(photo.picture))
        return aligned.image if aligned else None

    skipped = [f"Photos with no picture, whose copies cannot be found: {unpictured:,}"] if unpictured else []
    return Labelled(people, lambda numbers: [stored(owners[x])[x].template for x in numbers], image, skipped)

"""Sorting the faces of unlabelled photos by person."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybrid_tf.albums import sorted_folder
from hybrid_tf.albums.folder_cache import FolderFaces, common_folder, open_folder
from hybrid_tf.albums.linkage import link
from hybrid_tf.albums.naming import names_of
from hybrid_tf.albums.scorer import Scorer, require_identity
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.people.folders import photos_under
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import cache_folder

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class GroupedFace:
    """`group` counts from 1, the largest. `person` and `id` are the whole group's, in the gallery."""

    box: tuple[int, int, int, int]
    group: int | None = None
    person: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class GroupedPhoto:
    """`faces` has the most prominent first. `error` says why the photo could not be read."""

    photo: str
    error: str | None
    faces: list[GroupedFace]


def group(
    photos: Location | Iterable[Location],
    verifier: Verifier,
    *,
    gallery: Gallery | None = None,
    output: Location | None = None,
    cache: Location | None = None,
) -> list[GroupedPhoto]:
    """Puts the faces of photos, or of folders of them, into one group for each person.

    A face that clearly matches no other gets no group.

    >>> photos = group(["collins.png", "collins_altered.jpg", "hopper.jpg"], verifier)
    >>> [photo.faces[0].group for photo in photos]
    [1, 1, None]

    Args:
        gallery: Names each group that is one of its people.
        output: A new folder, for a folder of faces per group, a table and a page.
        cache: Where faces are kept between runs. By default, in your cache folder.
    """
    sources = [Path(photos)] if isinstance(photos, str | os.PathLike) else list(map(Path, photos))
    require_identity(engine := verifier.engine)
    if output:
        sorted_folder.check_is_free(Path(output))
    if not (paths := list({x.absolute(): x for source in sources for x in _photos_of(source)}.values())):
        raise HybridTFError(
            f"{next(iter(sources), 'group')}: holds no photos; give photos, or a folder of them"
        )
    with open_folder(common_folder(sources), Path(cache or cache_folder()), engine, paths) as folder:
        groups = _groups(engine, folder, gallery)
        if output:
            sorted_folder.write(Path(output), folder, groups)
        facts: dict[int, Any] = {
            face: (number, *(who or (None, None)))
            for number, (who, faces) in enumerate(groups, 1)
            for face in faces
        }
        return [
            GroupedPhoto(str(photo), str(found.about(str(photo))), [])
            if isinstance(found, PhotoError)
            else GroupedPhoto(
                str(photo), None, [GroupedFace(folder.faces[x].box, *facts.get(x, ())) for x in found]
            )
            for photo, found in folder.found.items()
        ]


def _photos_of(source: Path) -> list[Path]:
    """Without the faces that an earlier run wrote among them."""
    if not source.is_dir():
        return [source]
    photos = photos_under(source).photos
    folders = {parent for photo in photos for parent in photo.parents if source in parent.parents}
    ours = set(filter(sorted_folder.is_one, folders))
    return [photo for photo in photos if ours.isdisjoint(photo.parents)]


def _groups(engine: Engine, folder: FolderFaces, gallery: Gallery | None) -> list[sorted_folder.Group]:
    """The largest first. Those that get the same name are one."""
    numbers, store = list(folder.photos), folder.store
    scorer = Scorer(engine, store.vectors(numbers), lambda rows: store.templates([numbers[x] for x in rows]))
    with progress_bar("Grouping faces", len(numbers)) as bar:
        labels = link(scorer, list(folder.photos.values()), bar.advance)
        bar.advance(len(set(labels)))
    sets: dict[int, list[int]] = {}
    for number, label in zip(numbers, labels.tolist(), strict=True):
        sets.setdefault(label, []).append(number)
    names = names_of(sets, folder, gallery) if gallery else {}
    groups: dict[object, sorted_folder.Group] = {}
    for label, faces in sets.items():
        if (who := names.get(label)) or len(faces) > 1:
            groups.setdefault(who or label, sorted_folder.Group(who, [])).faces.extend(faces)
    return sorted(groups.values(), key=lambda each: -len(each.faces))

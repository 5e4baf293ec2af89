"""Naming sets of faces after a gallery's people."""

import functools
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from hybrid_tf.albums.folder_cache import FolderFaces
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.gallery.names import Who

# So many of a set's faces are identified, and over half must get one name.
_FACES_IDENTIFIED = 5


def names_of(sets: Mapping[int, list[int]], folder: FolderFaces, gallery: Gallery) -> dict[int, Who]:
    """By the sets' keys. Two faces of one photo get one name only where `identify` would give it to both."""
    faces_in: dict[Path, list[int]] = {}
    for face, photo in folder.photos.items():
        faces_in.setdefault(photo, []).append(face)

    @functools.cache
    def answers(photo: Path) -> dict[int, Who | None]:
        faces = faces_in[photo]
        return dict(zip(faces, gallery.names_in_one_photo(folder.store.templates(faces)), strict=True))

    elected = []
    for key, faces in sets.items():
        some = faces[:: -(-len(faces) // _FACES_IDENTIFIED)]
        [(who, votes)] = Counter(answers(folder.photos[face])[face] for face in some).most_common(1)
        if who and 2 * votes > len(some):
            elected.append((votes / len(some), len(faces), key, who))

    names, given = dict[int, Who](), dict[int, Who]()
    for *_, key, who in sorted(elected, reverse=True):
        side_by_side = (
            (answers(photo)[face], answers(photo)[other])
            for face in sets[key]
            for photo in [folder.photos[face]]
            for other in faces_in[photo]
            if given.get(other) == who
        )
        if all(both == (who, who) for both in side_by_side):
            names[key] = who
            given |= dict.fromkeys(sets[key], who)
    return names

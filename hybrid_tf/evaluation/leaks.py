"""Finding the test photos whose people a model has already seen."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hybrid_tf.faces.photos import photo_hash
from hybrid_tf.model.manifest import Seen


def seen_photos(photos: Iterable[Path], seen: Sequence[Seen]) -> set[Path]:
    """A photo is known by its bytes, and its person by the name of its folder."""
    return {photo for photo in set(photos) if _is_seen(photo, seen)}


def _is_seen(photo: Path, seen: Sequence[Seen]) -> bool:
    if any(record.has_person(photo.absolute().parent.name) for record in seen):
        return True
    try:
        sha256 = photo_hash(photo)
    except (OSError, ValueError):
        return False  # Scoring reports it, and counts its pair as wrong.
    return any(record.has_photo(sha256) for record in seen)

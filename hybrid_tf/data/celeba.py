"""CelebA as it is downloaded: with its `Anno` and `Img` folders, or with their contents side by side."""

from collections.abc import Iterator
from pathlib import Path

from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.data.tables import Row, read_text
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around
from hybrid_tf.faces.photos import has_photo_suffix

IDENTITIES = "identity_CelebA.txt"
# Each set of photos has landmarks in its own pixels. The uncropped photos come first: they are sharper.
_LANDMARK_FILES = {
    "img_celeba": "list_landmarks_celeba.txt",
    "img_align_celeba": "list_landmarks_align_celeba.txt",
}


def _find(folder: Path, name: str) -> Path | None:
    """The innermost, because archives often unpack into a folder of their own name."""
    places = (f"Img/{name}/{name}", f"{name}/{name}", f"Img/{name}", f"Anno/{name}", name)
    return next((folder / place for place in places if (folder / place).exists()), None)


def is_celeba(folder: Path) -> bool:
    return _find(folder, IDENTITIES) is not None


def read_celeba(folder: Path) -> Collection:
    identities = _find(folder, IDENTITIES)
    for photos_name, landmarks_name in _LANDMARK_FILES.items():
        if identities and (photos := _find(folder, photos_name)):
            landmarks = _find(folder, landmarks_name)
            places = {row.cell(0): row for row in _rows(landmarks)} if landmarks else {}
            return Collection.of(folder, "celeba", _entries(_rows(identities), places, photos.absolute()))
    raise HybridTFError(
        f"{folder}: not a whole CelebA; it needs {IDENTITIES}, and {' or '.join(_LANDMARK_FILES)} unpacked"
    )


def _rows(path: Path) -> list[Row]:
    """Without the count and the header."""
    rows = (Row(number, line.split()) for number, line in enumerate(read_text(path).splitlines(), start=1))
    if found := [row for row in rows if has_photo_suffix(row.cell(0))]:
        return found
    raise HybridTFError(f"{path}: no line starts with a photo's name and a space; fetch it again")


def _entries(identities: list[Row], places: dict[str, Row], folder: Path) -> Iterator[LabelledPhoto | Reject]:
    for row in identities:
        name, place = row.cell(0), places.get(row.cell(0))
        numbers = map(place.number, range(1, len(place.cells))) if place else ()
        coordinates = [number for number in numbers if number is not None]
        if len(row.cells) != 2:
            yield Reject(name, f"line {row.line} of {IDENTITIES} needs a photo and a person")
        elif place and len(coordinates) != 2 * len(LANDMARKS):
            yield Reject(name, f"line {place.line} of the landmarks needs ten whole numbers")
        else:
            yield LabelledPhoto(
                str(folder / name), name, row.cell(1), box_around(coordinates) if place else None
            )

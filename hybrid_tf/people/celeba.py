"""CelebA as it is downloaded: with its `Anno` and `Img` folders, or with their contents side by side."""

from collections.abc import Iterator
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around
from hybrid_tf.faces.photos import has_photo_suffix
from hybrid_tf.people.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.people.tables import Row, read_text

IDENTITIES = "identity_CelebA.txt"
_UNCROPPED, _ALIGNED, _ALIGNED_PNG = "img_celeba", "img_align_celeba", "img_align_celeba_png"
# The uncropped photos come first: they are sharper. Two sets come as a folder of .7z parts.
_PHOTO_FOLDERS = (
    _UNCROPPED,
    _ALIGNED,
    f"{_UNCROPPED}.7z/{_UNCROPPED}",
    _ALIGNED_PNG,
    f"{_ALIGNED_PNG}.7z/{_ALIGNED_PNG}",
)


def _places(folder: Path, name: str) -> list[Path]:
    """The innermost first, because archives often unpack into a folder of their own name."""
    twice = f"{name}/{Path(name).name}"
    places = (f"Img/{twice}", twice, f"Img/{name}", f"Anno/{name}", name)
    return [folder / place for place in places if (folder / place).exists()]


def is_celeba(folder: Path) -> bool:
    return bool(_places(folder, IDENTITIES))


def read_celeba(folder: Path) -> Collection:
    places = (place for name in _PHOTO_FOLDERS for place in _places(folder, name) if place.is_dir())
    photos = next((place for place in places if any(has_photo_suffix(f.name) for f in place.iterdir())), None)
    if not (photos and is_celeba(folder)):
        raise HybridTFError(
            f"{folder}: not a whole CelebA; it needs {IDENTITIES}, "
            f"and {_UNCROPPED}, {_ALIGNED} or {_ALIGNED_PNG} unpacked"
        )
    # Each set of photos has landmarks in its own pixels.
    kind = "celeba" if photos.name == _UNCROPPED else "align_celeba"
    files = _places(folder, f"list_landmarks_{kind}.txt")
    landmarks = {Path(row.cell(0)).stem: row for row in _rows(files[0])} if files else {}
    identities = _rows(_places(folder, IDENTITIES)[0])
    people = [row.cell(1) for row in identities]
    return Collection.of(folder, "celeba", _entries(identities, landmarks, photos.absolute()), people)


def _rows(path: Path) -> list[Row]:
    """Without the count and the header. Spoiled rows stay, so that they are reported."""
    rows = [Row(number, line.split()) for number, line in enumerate(read_text(path).splitlines(), start=1)]
    if not any(has_photo_suffix(row.cell(0)) for row in rows):
        raise HybridTFError(f"{path}: no line starts with a photo's name and a space; fetch it again")
    return [row for row in rows if has_photo_suffix(row.cell(0)) or _is_spoiled(row)]


def _is_spoiled(row: Row) -> bool:
    """It has a name that is a number, or a photo's name somewhere."""
    return (len(row.cells) > 1 and row.cell(0).isdigit()) or ".jpg" in " ".join(row.cells).lower()


def _entries(identities: list[Row], places: dict[str, Row], folder: Path) -> Iterator[LabelledPhoto | Reject]:
    for row in identities:
        name, place = row.cell(0), places.get(Path(row.cell(0)).stem)
        numbers = map(place.number, range(1, len(place.cells))) if place else ()
        coordinates = [number for number in numbers if number is not None]
        if len(row.cells) != 2 or not has_photo_suffix(name):
            yield Reject(name, f"line {row.line} of {IDENTITIES} needs a photo and a person")
        elif place and len(coordinates) != 2 * len(LANDMARKS):
            yield Reject(name, f"line {place.line} of the landmarks needs ten whole numbers")
        else:
            # The lists say .jpg for every set.
            name = f"{Path(name).stem}.png" if folder.name == _ALIGNED_PNG else name
            yield LabelledPhoto(
                str(folder / name), name, row.cell(1), box_around(coordinates) if place else None
            )

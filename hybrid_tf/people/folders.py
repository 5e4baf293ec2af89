"""Photos in folders, among the other files that collect there."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.faces.photos import check_header, has_photo_suffix
from hybrid_tf.people.collection import Collection, LabelledPhoto, Reject

# Where archivers, file servers and Windows keep thumbnails, deleted files and snapshots.
_SYSTEM_FOLDERS = {
    "__macosx",
    "@eadir",
    "#recycle",
    "@recycle",
    "$recycle.bin",
    "recycler",
    "#snapshot",
    "@recently-snapshot",
    "system volume information",
}
_MAX_NOTES = 10


class Listing(NamedTuple):
    """`strays` counts the files that are no photos.

    `unfollowed` has the links to folders that were passed over. Each comes with the path under which its
    folder was read, or with None where it leads up to a parent, or nowhere.
    """

    photos: list[Path]
    strays: int
    unfollowed: dict[Path, Path | None]


def photos_under(folder: Path) -> Listing:
    """The photos at any depth, in order. Links are followed, but a folder is read once.

    Links wait until the real folders are read, so that none can take a folder's photos for its own.
    """
    photos, strays, waiting = [], 0, [folder]
    read_as: dict[Path, Path] = {}
    unfollowed: dict[Path, Path | None] = {}
    while waiting:
        links = []
        for start in sorted(waiting, key=_most_direct):
            above = (*_real(folder).parents, *_real(start.parent).parents)
            if start != folder and _real(start) in (*above, _real(folder), _real(start.parent)):
                unfollowed[start] = None
                continue
            for parent, folders, names in os.walk(start, onerror=_raise):
                here = Path(parent)
                if (first := read_as.setdefault(_real(here), here)) != here:
                    unfollowed[here] = first
                    folders.clear()
                    continue
                folders[:] = [name for name in folders if not _is_hidden(name)]
                links += [here / name for name in folders if (here / name).is_symlink()]
                for path in (here / name for name in names):
                    if _is_photo(path):
                        photos.append(path)
                        continue
                    strays += 1
                    if not (path.name.startswith(".") or path.exists()):
                        unfollowed[path] = None
        waiting = links
    return Listing(sorted(photos), strays, unfollowed)


def _is_hidden(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name.casefold() in _SYSTEM_FOLDERS


def _real(path: Path) -> Path:
    """`Path.resolve` raises for a link to itself."""
    return Path(os.path.realpath(path))


def _most_direct(link: Path) -> tuple[int, int, Path]:
    """A link to a folder comes before one to its parent, and a shallow link before a deep one."""
    return -len(_real(link).parts), len(link.parts), link


def _raise(error: OSError) -> None:
    raise error


def _is_photo(path: Path) -> bool:
    """One that is named as a photo counts even when it is broken, so that it gets reported."""
    if path.name.startswith(".") or not (path.is_file() or path.is_symlink()):
        return False
    try:
        if not has_photo_suffix(path.name):
            check_header(path)
    except PhotoError:
        return False
    return True


def read_folders(source: Path, may_be_one_person: bool = False) -> Collection:
    """Each folder is a person. Folders that hold only one other folder of photos are stepped through."""
    listing = photos_under(source.absolute())
    paths = listing.photos
    top = Path(os.path.commonpath([path.parent for path in paths])) if paths else source
    if may_be_one_person and any(path.parent == top for path in paths):
        is_flat = all(path.parent == top for path in paths)
        if is_flat and top != source.absolute():
            top = top.parent
        elif is_flat or top != source.absolute():
            raise HybridTFError(
                f"{top}: holds photos that are in no person's folder; sort them with hybrid-tf group, "
                "or if all are of one person, enroll them with --name NAME"
            )
    entries: list[LabelledPhoto | Reject] = []
    for path in paths:
        name, parts = path.relative_to(source.absolute()).as_posix(), path.relative_to(top).parts
        entries.append(
            LabelledPhoto(str(path), name, parts[0]) if parts[1:] else Reject(name, "in no person's folder")
        )
    # An emptied folder still names a person. One that only links to another's photos does not.
    with_photos = {_person(path, top) for path in paths}
    linking = {_person(link, top) for link in listing.unfollowed} - with_photos
    people = {path.name for path in top.glob("*/") if not _is_hidden(path.name)} - linking
    collection = Collection.of(source, "folders", entries, filter(None, people))
    if not collection.photos:
        if any(source.glob("hybrid_*/faces/*/dataset_info.json")):
            raise HybridTFError(f"{source}: is a prepared dataset; give the photos that it was prepared from")
        raise HybridTFError(
            f"{source}: holds no people's folders of photos; give a folder with one folder per person, "
            "a manifest's CSV file, CelebA's folder or LFW's"
        )
    notes = [*_folder_link_notes(listing, top), *_photo_link_notes(paths, top)]
    for name in sorted(people - with_photos):
        if any((top / name).glob("[!.]*")):
            notes.append(f"Passed over {top / name}: none of its files is a photo that can be read.")
    if more := len(notes[_MAX_NOTES:]):
        notes[_MAX_NOTES:] = [f"There are {more:,} more such links and folders."]
    return replace(collection, strays=listing.strays, notes=tuple(notes))


def _person(path: Path, top: Path) -> str | None:
    return path.relative_to(top).parts[0] if top in path.parents else None


def _folder_link_notes(listing: Listing, top: Path) -> Iterator[str]:
    for link, read_as in sorted(listing.unfollowed.items()):
        if read_as is None:
            yield f"Passed over {link}: it links to {'a folder above it' if link.exists() else 'nothing'}."
        elif link.parent == top and (read_as.parent != top or read_as.is_symlink()):
            # Neither is the folder's own name, so nothing says whose the photos are.
            raise HybridTFError(
                f"{link}: links to the photos of {read_as}, as another person; remove one of them"
            )
        elif _person(link, top) != _person(read_as, top):
            yield f"Passed over {link}: its photos are read as {read_as}."


def _photo_link_notes(paths: Sequence[Path], top: Path) -> Iterator[str]:
    links = [path for path in paths if path.is_symlink()]
    owners = {_real(path): path for path in paths if not path.is_symlink()} if links else {}
    for link in links:
        if _person(owner := owners.setdefault(_real(link), link), top) != _person(link, top):
            yield f"{link} links to the same file as {owner}, so two people have one photo."

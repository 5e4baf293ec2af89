"""A job's list of photos or pairs, from any Beam file system. Pairs are numbered from 0."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from apache_beam.io.filesystems import FileSystems

from beam_pipelines.files import absolute, is_local, local_copy
from beam_pipelines.region_pairs import LabelledPair
from beam_pipelines.score import NamedPhoto
from hybrid_tf.people.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.people.pair_lists import ListedPair, read_labelled_list, read_pair_list
from hybrid_tf.people.photo_manifest import read_manifest, within
from hybrid_tf.people.sources import read_collection


def read_photos(source: str, root: str | None) -> Collection:
    if is_local(source) and not root:
        return read_collection(Path(source))
    with local_copy(source) as manifest:
        return read_manifest(manifest, absolute(root or FileSystems.split(source)[0]))


def _local(root: str | None) -> Path | None:
    return Path(root) if root and is_local(root) else None


def _located(
    pairs: Sequence[ListedPair], address: str, root: str | None
) -> list[tuple[ListedPair, tuple[NamedPhoto, NamedPhoto]]]:
    if is_local(root or address):
        root = str(pairs[0].folder)
    folder = absolute(root or FileSystems.split(address)[0])
    return [(pair, ((within(folder, pair.a), pair.a), (within(folder, pair.b), pair.b))) for pair in pairs]


def read_pairs(
    address: str, root: str | None
) -> tuple[dict[int, tuple[NamedPhoto, NamedPhoto]], list[Reject]]:
    with local_copy(address) as path:
        rows = list(enumerate(_located(read_pair_list(path, _local(root)), address, root)))
    rejected = [Reject(f"pair {index}", pair.error) for index, (pair, _) in rows if pair.error]
    return {index: photos for index, (pair, photos) in rows if not pair.error}, rejected


def read_labelled_pairs(
    address: str, root: str | None, label: str | None = None
) -> tuple[dict[int, LabelledPair], list[Reject], str | None]:
    """Also returns the label's column. A photo's person is the name of its folder."""
    with local_copy(address) as path:
        listed = read_labelled_list(path, _local(root), label)
    usable, rejected = {}, []
    for index, (pair, photos) in enumerate(_located(listed.pairs, address, root)):
        if pair.error or pair.same is None:
            rejected.append(Reject(f"pair {index}", pair.error or f"line {pair.line} has no label"))
        else:
            a, b = (LabelledPhoto(path, name, PurePosixPath(name).parent.name) for path, name in photos)
            usable[index] = LabelledPair(a, b, pair.same)
    return usable, rejected, listed.label_column

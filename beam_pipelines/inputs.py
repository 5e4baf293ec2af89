"""A job's list of photos or pairs, from any Beam file system. Pairs are numbered from 0."""

from pathlib import Path, PurePosixPath

from apache_beam.io.filesystems import FileSystems

from beam_pipelines.files import absolute, is_local, local_copy
from beam_pipelines.region_pairs import LabelledPair
from beam_pipelines.score import NamedPhoto
from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.data.pair_lists import ListedPair, read_pair_list
from hybrid_tf.data.photo_manifest import read_manifest, within
from hybrid_tf.data.sources import read_collection


def read_photos(source: str, root: str | None) -> Collection:
    if is_local(source) and not root:
        return read_collection(Path(source))
    with local_copy(source) as manifest:
        return read_manifest(manifest, absolute(root or FileSystems.split(source)[0]))


def _read(address: str, root: str | None) -> list[tuple[ListedPair, tuple[NamedPhoto, NamedPhoto]]]:
    local_root = Path(root) if root and is_local(root) else None
    with local_copy(address) as path:
        pairs = read_pair_list(path, local_root)
    if local_root or (is_local(address) and not root):
        root = str(pairs[0].folder)
    folder = absolute(root or FileSystems.split(address)[0])
    return [(pair, ((within(folder, pair.a), pair.a), (within(folder, pair.b), pair.b))) for pair in pairs]


def read_pairs(
    address: str, root: str | None
) -> tuple[dict[int, tuple[NamedPhoto, NamedPhoto]], list[Reject]]:
    rows = list(enumerate(_read(address, root)))
    rejected = [Reject(f"pair {index}", pair.error) for index, (pair, _) in rows if pair.error]
    return {index: photos for index, (pair, photos) in rows if not pair.error}, rejected


def read_labelled_pairs(address: str, root: str | None) -> tuple[dict[int, LabelledPair], list[Reject]]:
    """A photo's person is the name of its folder."""
    usable, rejected = {}, []
    for index, (pair, photos) in enumerate(_read(address, root)):
        if pair.error or pair.same is None:
            rejected.append(Reject(f"pair {index}", pair.error or f"line {pair.line} has no label"))
        else:
            a, b = (LabelledPhoto(path, name, PurePosixPath(name).parent.name) for path, name in photos)
            usable[index] = LabelledPair(a, b, pair.same)
    return usable, rejected

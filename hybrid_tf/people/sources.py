"""Recognising what kind of collection a path holds."""

from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import has_photo_suffix
from hybrid_tf.people.celeba import IDENTITIES, is_celeba, read_celeba
from hybrid_tf.people.collection import Collection
from hybrid_tf.people.folders import read_folders
from hybrid_tf.people.photo_manifest import read_manifest


def read_collection(source: Path) -> Collection:
    if source.name == IDENTITIES and source.is_file():
        return read_celeba(source.parents[source.parent.name == "Anno"])
    if not source.is_dir():
        return read_manifest(source)
    if is_celeba(source):
        return read_celeba(source)
    return read_folders(source)


def read_people_to_enroll(source: Path) -> Collection:
    """As `read_collection`, where one person is enough."""
    if source.is_dir() and not is_celeba(source):
        return read_folders(source, may_be_one_person=True)
    if has_photo_suffix(source.name):
        raise HybridTFError(f"{source}: is a photo; give a folder of people, or enroll it with --name NAME")
    return read_collection(source)

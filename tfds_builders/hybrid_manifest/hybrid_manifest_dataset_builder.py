"""The `hybrid_manifest` dataset."""

from pathlib import Path

from hybrid_tf.people.collection import Collection
from hybrid_tf.people.photo_manifest import read_manifest
from tfds_builders.own_people import OwnPeopleBuilder


class Builder(OwnPeopleBuilder):
    """`--manual_dir` is a manifest, or a folder with `manifest.csv`."""

    def _read(self, source: Path) -> Collection:
        return read_manifest(source / "manifest.csv" if source.is_dir() else source)

"""The `hybrid_folders` dataset."""

from pathlib import Path

from hybrid_tf.people.collection import Collection
from hybrid_tf.people.folders import read_folders
from tfds_builders.own_people import OwnPeopleBuilder


class Builder(OwnPeopleBuilder):
    """`--manual_dir` holds a folder a person."""

    def _read(self, source: Path) -> Collection:
        return read_folders(source)

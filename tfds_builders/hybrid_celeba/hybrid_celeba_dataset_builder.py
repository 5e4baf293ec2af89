"""The `hybrid_celeba` dataset."""

from pathlib import Path

from hybrid_tf.people.celeba import read_celeba
from hybrid_tf.people.collection import Collection
from tfds_builders.own_people import OwnPeopleBuilder


class Builder(OwnPeopleBuilder):
    """`--manual_dir` holds CelebA's photos and lists."""

    def _read(self, source: Path) -> Collection:
        return read_celeba(source)
